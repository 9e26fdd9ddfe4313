"""Many jobs from one YAML file, with the models loaded once."""

import difflib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import visctrl
from editors.errors import VisCtrlError
from editors.settings import Schema
from multiview.run import Progress
from multiview.settings import PRESETS, Settings, explain, read_yaml, with_paths_from
from multiview.store import Store, digest
from visctrl.cluster import connected
from visctrl.job import Job, Report

_KINDS = "image", "video", "scene"
_OUTPUTS = "output", "save_masks", "save_layer", "save_attention", "report"


class _Options(Schema):
    """What a job can say besides its settings."""

    output: Path
    save_masks: Path | None = None
    save_layer: Path | None = None
    save_attention: Path | None = None
    report: Path | None = None
    overwrite: bool = False
    start: float | None = None
    end: float | None = None
    fps: float | None = None
    codec: str | None = None
    splats: Path | None = None
    iterations: int | None = None
    downscale: int | None = None


@dataclass(frozen=True)
class _Entry:
    kind: str
    source: Path
    settings: Settings
    options: dict[str, Any]

    @property
    def outputs(self) -> list[Path]:
        return [self.options[name] for name in _OUTPUTS if self.options.get(name)]

    def stamp(self) -> str:
        """Differs once an input, a setting or an output does."""
        files = [_dates(path) for path in (self.source, self.options.get("splats"), *self.outputs) if path]
        options = {name: str(value) for name, value in self.options.items() if name != "overwrite"}
        model = _dates(Path(self.settings.model))
        return digest((self.kind, self.settings, self.settings.all_subjects(), options, files, model))

    def run(self, progress: Progress | None = None) -> Report | VisCtrlError:
        edit = getattr(visctrl, f"edit_{self.kind}")
        try:
            return edit(self.source, settings=self.settings, progress=progress, **self.options)
        except VisCtrlError as error:
            return error


def batch(
    jobs: str | PathLike[str], *, cluster: str | None = None, overwrite: bool = False, progress: Progress | None = None
) -> list[Report]:
    """Run a file's jobs, here or on Ray workers, and return the reports of those that ran, in the file's order.

    All jobs are checked first. One that fails doesn't stop the others: the failures are raised together at the end.
    Running the file again skips the jobs that are finished and unchanged, unless `overwrite` is set.
    """
    progress, finished = progress or Progress(), Store().shelf("batch")
    pending = {}
    taken: set[Path] = set()
    for number, values in enumerate(_read_jobs(Path(jobs)), 1):
        try:
            entry = _entry(values | ({"overwrite": True} if overwrite else {}), Path(jobs).absolute().parent)
            if clash := taken.intersection(path.resolve() for path in entry.outputs):
                raise VisCtrlError(f"An earlier job also writes {clash.pop()}. Give each job its own outputs.")
            taken.update(path.resolve() for path in entry.outputs)
            if entry.stamp() in finished and not overwrite:
                progress.say(f"Job {number} is already done: {entry.options['output']}")
                continue
            Job(
                entry.source, entry.settings, {}, outputs=entry.outputs, overwrite=entry.options.get("overwrite", False)
            )
        except FileNotFoundError as error:
            raise VisCtrlError(f"{jobs}, job {number}: There is no file {error.filename}. Check the path.") from None
        except VisCtrlError as error:
            raise VisCtrlError(f"{jobs}, job {number}: {error}") from None
        pending[number] = entry

    reports, faults = {}, {}
    progress.advance("jobs", 0, len(pending))
    for done, (number, outcome) in enumerate(_outcomes(pending, cluster, progress), 1):
        if isinstance(outcome, VisCtrlError):
            faults[number] = f"Job {number}: {outcome}"
            progress.say(f"Job {number} failed.")
        else:
            reports[number] = outcome
            finished.put(pending[number].stamp(), {})
            progress.say(f"Job {number} wrote {outcome['output']}")
        progress.advance("jobs", done, len(pending))
    if faults:
        raise VisCtrlError(
            "\n".join([f"{len(faults)} of {len(pending)} jobs failed.", *map(faults.__getitem__, sorted(faults))])
        )
    return [reports[number] for number in sorted(reports)]


def _outcomes(
    entries: dict[int, _Entry], cluster: str | None, progress: Progress
) -> Iterator[tuple[int, Report | VisCtrlError]]:
    if not cluster or not entries:
        yield from ((number, entry.run(progress)) for number, entry in entries.items())
        return
    numbers = list(entries)
    with connected(cluster) as workers:
        for place, outcome in workers.outcomes([entry.run for entry in entries.values()]):
            yield numbers[place], outcome


def _read_jobs(path: Path) -> list[dict[str, Any]]:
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
    return [_as_names(shared) | _as_names(each) for each in content["jobs"]]


def _as_names(values: dict[Any, Any]) -> dict[str, Any]:
    """Keys may be spelt as the command line's flags are."""
    return {str(name).replace("-", "_"): value for name, value in values.items()}


def _entry(values: dict[str, Any], folder: Path) -> _Entry:
    known = [*_KINDS, *_Options.model_fields, *Settings.model_fields]
    kinds = [kind for kind in _KINDS if kind in values]
    if len(kinds) != 1 or not isinstance(values[kinds[0]], str):
        raise VisCtrlError("Name what it edits with one of 'image: PATH', 'video: PATH' or 'scene: PATH'.")
    for name in values.keys() - set(known):
        nearest = difflib.get_close_matches(name, known, n=1)
        raise VisCtrlError(f"There is no setting '{name}'. " + (f"Did you mean '{nearest[0]}'?" if nearest else ""))
    if "output" not in values:
        raise VisCtrlError("Say where its result goes with 'output: PATH'.")
    (kind,), values = kinds, with_paths_from(folder, values)
    source = folder / Path(values.pop(kind)).expanduser()
    try:
        given = _Options(**{name: values.pop(name) for name in _Options.model_fields if name in values})
    except ValidationError as error:
        raise VisCtrlError(explain(error, _Options)) from None
    options = {
        name: folder / value.expanduser() if isinstance(value, Path) else value
        for name, value in given.model_dump(exclude_unset=True).items()
    }
    for name in options.keys() - inspect.signature(getattr(visctrl, f"edit_{kind}")).parameters.keys():
        raise VisCtrlError(f"'{name}' has no meaning for {kind} jobs. Take it out.")
    source.stat()
    for name in ("preset", "model"):
        if isinstance(values.get(name), str) and values[name] not in PRESETS and (folder / values[name]).exists():
            values[name] = str(folder / values[name])
    return _Entry(kind, source, Settings(**values), options)


def _dates(path: Path) -> list[tuple[str, int, int]]:
    """Sizes and dates stand for content here, since a batch can name terabytes."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
