"""The settings schema as fields of a nerfstudio config. A group's settings carry its name, as in `visctrl_steps`."""

from collections.abc import Iterator
from dataclasses import field, make_dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import tyro
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from multiview.settings import Settings


def _is_group(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _settings(schema: type[BaseModel], *group: str) -> Iterator[tuple[tuple[str, ...], Any, FieldInfo]]:
    """Each setting that a flag can hold, with its path and type. Lists of records need a --subjects file."""
    for name, about in schema.model_fields.items():
        kind: Any = about.annotation
        if _is_group(kind):
            yield from _settings(kind, *group, name)
            continue
        kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
        if plain := [each for each in kinds if each is not type(None) and not any(map(_is_group, get_args(each)))]:
            yield (*group, name), str if str in plain else plain[0], about


EditOptions: Any = make_dataclass(
    "EditOptions",
    [
        ("_".join(path), Annotated[kind | None, tyro.conf.arg(help=about.description)], field(default=None))
        for path, kind, about in _settings(Settings)
    ],
)
"""Whatever is left at None comes from the preset."""


def settings_from(options: Any) -> Settings:
    values: dict[str, Any] = {}
    for path, _, _ in _settings(Settings):
        if (value := getattr(options, "_".join(path))) is not None:
            group = values
            for name in path[:-1]:
                group = group.setdefault(name, {})
            group[path[-1]] = value
    return Settings(**values)
