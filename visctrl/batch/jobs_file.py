"""Reading a batch file into a plan for each job."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError, create_model

import visctrl
from editors.errors import VisCtrlError
from editors.settings import Schema
from multiview.settings import PRESETS, Settings, explain, read_yaml, with_paths_from
from multiview.settings.sharing import inheriting
from multiview.settings.values import respelt
from visctrl.jobs.options import options_of
from visctrl.jobs.plan import Kind, Plan

_KINDS: tuple[Kind, ...] = "image", "video", "scene"


def read_jobs(path: Path, overwrite: bool = False) -> dict[int, Plan]:
    """The jobs by their numbers, from 1."""
    plans = {}
    for number, values in enumerate(_listed(path), 1):
        with blaming(path, number):
            plans[number] = _plan(values | ({"overwrite": True} if overwrite else {}), path.absolute().parent)
    return plans


@contextmanager
def blaming(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except VisCtrlError as error:
        raise VisCtrlError(f"{path}, job {number}: {error}") from None


def _listed(path: Path) -> list[dict[str, Any]]:
    """A list of jobs, or `jobs` beside the `defaults` that they share."""
    content = read_yaml(path)
    content = content if isinstance(content, dict) else {"jobs": content}
    listed, shared = content.get("jobs"), content.get("defaults") or {}
    is_sound = isinstance(listed, list) and listed and all(isinstance(each, dict) for each in (shared, *listed))
    if not is_sound or content.keys() - {"jobs", "defaults"}:
        raise VisCtrlError(
            f"{path} must hold a list of jobs such as '- {{video: a.mp4, reference: b.jpg, output: c.mp4}}', "
            "alone or under 'jobs:' beside 'defaults:'."
        )
    return [_with_defaults(_as_names(each), _as_names(shared)) for each in content["jobs"]]


def _with_defaults(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """A job's colour replaces a shared reference, and the reverse."""
    return inheriting(own, shared) if own.get("colour") or shared.get("colour") else shared | own


def _as_names(values: dict[Any, Any]) -> dict[str, Any]:
    """Keys may be spelt as the command line's flags are."""
    return respelt({str(name).replace("-", "_"): value for name, value in values.items()})


@cache
def _options_schema(kind: Kind) -> type[Schema]:
    options = options_of(getattr(visctrl, f"edit_{kind}"))
    fields: dict[str, Any] = {each.name: (each.kind, each.default) for each in options if each.about.in_batch}
    return create_model("Options", __base__=Schema, **fields)


def _plan(values: dict[str, Any], folder: Path) -> Plan:
    kinds = [kind for kind in _KINDS if kind in values]
    if len(kinds) != 1 or not isinstance(values[kinds[0]], str):
        raise VisCtrlError("Name what it edits with one of 'image: PATH', 'video: PATH' or 'scene: PATH'.")
    (kind,), schema = kinds, _options_schema(kinds[0])
    known = [*_KINDS, *schema.model_fields, *Settings.model_fields]
    for name in sorted(values.keys() - set(known)):
        if any(name in _options_schema(other).model_fields for other in _KINDS):
            raise VisCtrlError(f"'{name}' has no meaning for {kind} jobs. Take it out.")
        nearest = difflib.get_close_matches(name, known, n=1)
        raise VisCtrlError(f"There is no setting '{name}'. " + (f"Did you mean '{nearest[0]}'?" if nearest else ""))
    if "output" not in values:
        raise VisCtrlError("Say where its result goes with 'output: PATH'.")
    values = with_paths_from(folder, values)
    source = folder / Path(values.pop(kind)).expanduser()
    try:
        given = schema(**{name: values.pop(name) for name in schema.model_fields if name in values})
    except ValidationError as error:
        raise VisCtrlError(explain(error, schema)) from None
    options = {
        name: folder / value.expanduser() if isinstance(value, Path) else value
        for name, value in given.model_dump(exclude_unset=True).items()
    }
    for name in ("preset", "model"):
        named = values.get(name)
        if isinstance(named, str) and named and named not in PRESETS and (folder / named).exists():
            values[name] = str(folder / named)
    return Plan(kind, source, Settings(**values), options)
