"""Writes docs/settings.md from the schema. Run it with `make docs`."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from multiview.settings import PRESETS, Settings, flag_type, is_group
from visctrl.cli.flags import flag_name

PAGE = Path(__file__).with_name("settings.md")
LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<", "multiple_of": "a multiple of", "max_length": "up to"}

OPENING = """\
<!-- Written by `make docs` from multiview/settings/ and editors/settings.py. Change those, not this. -->
# Settings

One schema serves the command line, YAML files, Python, the page and the nerfstudio plugin. The flag
`--key-views.longest-gap 16` is `key_views: {longest_gap: 16}` in YAML and `key_views={"longest_gap": 16}` in Python.
What you give overrides the preset, and the preset overrides the defaults below. Options that concern files, such as
`--output`, are listed by `visctrl COMMAND --help`.

## Your own preset

`preset` names the one that it builds on. Paths in it are taken from its folder.

```yaml
# mine.yaml
preset: light
strength: 0.8
key_views:
  longest_gap: 16
```

```sh
visctrl video clip.mp4 --reference giraffe.jpg --preset mine.yaml --output edited.mp4
```

## YAML files

Presets, subjects files and batch files are YAML 1.2, in UTF-8, or UTF-16 with a byte order mark.

| | |
|---|---|
| Keys | `reference-mask` is `reference_mask`. A repeated key is an error. |
| Switches | `true`, `yes` or `on`; `false`, `no` or `off` |
| Numbers | `010` is ten. As `at` or a keyframe's number, it first names a file with that stem. |
| Sharing | Anchors, aliases and `<<` merges |
| Limits | 4 MB, and 500,000 values with the aliases written out |

## Environment

| Variable | Meaning |
|---|---|
| `VISCTRL_CACHE` | The folder for stored work; by default the user's cache folder |
| `VISCTRL_CACHE_GB` | Its size limit: `10` by default, or such as `500MB`. What was used longest ago goes first. |
| `VISCTRL_DEBUG` | If set, a failure shows its traceback |
| `HF_HOME`, `HF_HUB_OFFLINE` | Where [models](models.md) are kept, and whether the hub is asked |

## Shell completion

`visctrl completion` prints a script for bash, zsh or fish. Save it where your shell looks, here for bash:

```sh
visctrl completion bash > ~/.local/share/bash-completion/completions/visctrl
```
"""


def page() -> str:
    groups = {name: field.annotation for name, field in Settings.model_fields.items() if is_group(field.annotation)}
    parts = [OPENING, f"## The edit\n\n{_table(Settings)}"]
    parts += [f"## {name}\n\n{schema.__doc__}\n\n{_table(schema, name)}" for name, schema in groups.items()]
    parts.append("## The presets\n")
    for name in PRESETS:
        text = (resources.files("multiview.presets") / f"{name}.yaml").read_text()
        parts.append(f"### {name}\n\n```yaml\n{text}```\n")
    return "\n".join(parts)


def _table(schema: Any, *group: str) -> str:
    return "| Flag | Default | Allowed | Meaning |\n|---|---|---|---|\n" + "".join(_rows(schema, *group))


def _rows(schema: type[BaseModel], *group: str) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        kind = flag_type(field)
        if not is_group(kind):
            label = f"`{name}` (no flag)" if kind is None else f"`{flag_name(*group, name)}`"
            default = "" if field.default in (None, "", ()) else f"`{field.default}`"
            meaning = " ".join((field.description or "").split())
            yield f"| {label} | {default} | {_allowed(field, kind)} | {meaning} |\n"


def _allowed(field: FieldInfo, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return ", ".join(map(str, get_args(kind)))
    limits = [(sign, getattr(rule, name, None)) for rule in field.metadata for name, sign in LIMITS.items()]
    return ", ".join(f"{sign} {value}" for sign, value in limits if value is not None)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
