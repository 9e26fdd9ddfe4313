"""The settings schema as fields of a nerfstudio config. A group's settings carry its name, as in `visctrl_steps`."""

from collections.abc import Iterator
from dataclasses import field, make_dataclass
from typing import Annotated, Any

import tyro
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from multiview.settings import Settings, flag_type, is_group
from multiview.settings.values import SPELLINGS


def _settings(schema: type[BaseModel], *group: str) -> Iterator[tuple[tuple[str, ...], Any, FieldInfo]]:
    """Each setting that a flag can hold, with its path and type."""
    for name, about in schema.model_fields.items():
        if is_group(kind := flag_type(about)):
            yield from _settings(kind, *group, name)
        # A capture's photos are read by their own tags.
        elif kind is not None and name != "colour_space":
            yield (*group, name), kind, about


def _as_argument(name: str, about: FieldInfo) -> Any:
    aliases = [f"--pipeline.datamanager.{other}" for other, own in SPELLINGS.items() if own == name]
    return tyro.conf.arg(help=about.description, aliases=aliases or None)


EditOptions: Any = make_dataclass(
    "EditOptions",
    [
        ("_".join(path), Annotated[kind | None, _as_argument(path[-1], about)], field(default=None))
        for path, kind, about in _settings(Settings)
    ],
)
"""Whatever is left at None comes from the preset."""


def flags_of(options: Any) -> dict[str, Any]:
    """What the user gave, by the names of the settings. A config.yml that predates a setting leaves it at None."""
    values: dict[str, Any] = {}
    for path, _, _ in _settings(Settings):
        if (value := getattr(options, "_".join(path))) is not None:
            group = values
            for name in path[:-1]:
                group = group.setdefault(name, {})
            group[path[-1]] = value
    return values


def settings_from(options: Any) -> Settings:
    return Settings(**flags_of(options))
