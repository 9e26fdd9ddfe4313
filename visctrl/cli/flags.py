"""The settings schema as command-line flags, and settings back as a command line."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Required, TypedDict, get_args, get_origin

import tyro
from pydantic import BaseModel

from multiview.settings import Settings, flag_type, is_group
from multiview.settings.values import SPELLINGS

_METAVARS = {
    "at": "N_OR_FILE_NAME",
    "box": "X0 Y0 X1 Y1",
    "point": "X Y",
    "exclude": "X Y",
    "mask": "FILE_OR_DIR",
    "reference": "PHOTO [PHOTO ...]",
    "reference_mask": "FILE [FILE ...]",
    "reference_point": "X Y",
    "reference_box": "X0 Y0 X1 Y1",
    "colour": "NAME_OR_HEX",
    "angle": "DEGREES",
    "corners": "X0 Y0 X1 Y1 X2 Y2 X3 Y3",
    "decal": "PICTURE",
    "exposure": "STOPS",
    "keep": "X Y",
    "keep_mask": "FILE_OR_DIR",
    "edit_words": "WORD [WORD ...]",
    "keyframe": "N PICTURE",
    "grow": "PIXELS",
    "feather": "PIXELS",
    "strength": "0..1",
    "preset": "NAME_OR_YAML",
    "editor": "NAME",
    "colour_space": "NAME",
    "option": "NAME VALUE",
    "subjects": "FILE.yaml",
}


def flag_name(*path: str) -> str:
    return "--" + ".".join(path).replace("_", "-")


def _item_type(kind: Any) -> Any:
    """The items' type if this is a list of any length, otherwise None."""
    return get_args(kind)[0] if Ellipsis in get_args(kind) else None


def _flags_for(schema: type[BaseModel], *only: str) -> Any:
    """A TypedDict that holds only the flags that were typed, so that all others come from the preset."""
    flags: dict[str, Any] = {}
    for name in only or schema.model_fields:
        field = schema.model_fields[name]
        kind = flag_type(field)
        if is_group(kind):
            flags[name] = _flags_for(kind)
        elif kind is not None:
            shown = field.default not in (None, "", ()) and kind is not bool
            hint = f"(default: {field.default})" if shown else ""
            aliases = [flag_name(other) for other, own in SPELLINGS.items() if own == name] or None
            about = tyro.conf.arg(
                help=field.description, metavar=_METAVARS.get(name), help_behavior_hint=hint, aliases=aliases
            )
            if item := _item_type(kind):
                # One list for each time that the flag is typed.
                typed = item if get_origin(item) is tuple else kind
                repeated = Annotated[tuple[typed, ...], about, tyro.conf.arg(default=()), tyro.conf.UseAppendAction]  # type: ignore[valid-type]
                flags[name] = Required[repeated]
            else:
                flags[name] = Annotated[kind, about]
    typed_flags = TypedDict("typed_flags", flags, total=False)  # type: ignore[misc]
    typed_flags.__doc__ = schema.__doc__
    return typed_flags


SettingsFlags: Any = Annotated[_flags_for(Settings), tyro.conf.arg(name="")]
ModelFlags: Any = Annotated[
    _flags_for(Settings, "preset", "model", "device", "precision", "tracking"), tyro.conf.arg(name="")
]


def typed_values(flags: Mapping[str, Any], schema: type[BaseModel] = Settings) -> dict[str, Any]:
    """The parsed flags as values for the schema."""
    values = {}
    for name, value in flags.items():
        kind = flag_type(schema.model_fields[name])
        if is_group(kind):
            value = typed_values(value, kind)
        elif (item := _item_type(kind)) and get_origin(item) is not tuple:
            value = [each for typed in value for each in typed]
        if value not in ((), [], {}):
            values[name] = value
    return values


def as_flags(values: Mapping[str, Any], *group: str) -> Iterator[str]:
    """The words that set these values on the command line."""
    for name, value in values.items():
        flag = flag_name(*group, name)
        if isinstance(value, Mapping):
            yield from as_flags(value, *group, name)
        elif isinstance(value, bool):
            yield flag if value else flag_name(*group, f"no_{name}")
        elif not isinstance(value, list | tuple):
            word = as_word(value)
            yield from [f"{flag}={word}"] if word.startswith("-") else [flag, word]
        elif value:
            for row in value if isinstance(value[0], list | tuple) else [value]:
                yield from (flag, *map(as_word, row))


def as_word(value: object) -> str:
    if isinstance(value, Path) and str(value).startswith("-"):
        return f"./{value}"
    return str(value)
