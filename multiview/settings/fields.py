"""What a schema's fields say of themselves: the types of their flags, and their faults in words."""

import difflib
import reprlib
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo


def is_group(annotation: Any) -> bool:
    """Whether this is a group of settings, such as `tracking`."""
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def flag_type(field: FieldInfo) -> Any:
    """What a setting's flag takes; None for lists of records, which only YAML can hold."""
    return _as_typed(field.annotation)


def _as_typed(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return _as_typed(get_args(kind)[0])
    if get_origin(kind) is tuple:
        items = tuple(map(_as_typed, get_args(kind)))
        return None if any(map(is_group, items)) else GenericAlias(tuple, items)
    if get_origin(kind) in (Union, UnionType):
        plain = [typed for each in get_args(kind) if each is not NoneType and (typed := _as_typed(each))]
        # The schema itself tells a number from a name.
        return str if str in plain else next(iter(plain), None)
    return str if kind is Any else kind


def explain(error: ValidationError, schema: type[BaseModel]) -> str:
    """The first fault in one line, with the nearest real name for a misspelt one."""
    # Each branch of a union reports its own fault; the deepest is the branch that the user meant.
    fault = max(error.errors(), key=lambda each: len(each["loc"]))
    place = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
    if fault["type"] == "too_long":
        return f"Setting '{'.'.join(place)}' has too many entries. Give at most {fault['ctx']['max_length']}."
    if fault["type"] != "extra_forbidden":
        reason = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"].lower()
        return f"Setting '{'.'.join(place)}' can't be {reprlib.repr(fault['input'])}: {reason}."
    nearest = difflib.get_close_matches(place[-1], _names_in(schema), n=1)
    fix = f"Did you mean '{nearest[0]}'?" if nearest else "See --help for the settings."
    return f"There is no setting '{'.'.join(place)}'. {fix}"


def _names_in(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return [*fields, *(name for field in fields.values() for name in _names_in(field.annotation))]
    return [name for part in get_args(annotation) for name in _names_in(part)]
