"""Checking a batch's jobs against each other, and finding which must run and which each must wait for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from editors.errors import VisCtrlError
from editors.extras import require_extra
from multiview.running.run import Progress
from scenes.media.outputs.checks import inputs_harmed
from scenes.media.outputs.places import Places, files_behind
from scenes.media.sequences import files_of, is_pattern
from scenes.media.stills import FORMATS
from visctrl.batch.jobs_file import blaming
from visctrl.batch.receipts import is_finished, is_result
from visctrl.jobs.plan import Plan

_THE_BATCH = 0
"""As a job's number: the reader of the jobs file, before job 1."""


@dataclass(frozen=True)
class Task:
    plan: Plan
    after: frozenset[int]
    """The earlier jobs that are yet to write something which this one reads."""


def tasks_left(plans: Mapping[int, Plan], jobs_file: Path, redo: bool) -> dict[int, Task]:
    """The jobs that must run, by number. Raises if any of them would harm a file or lacks one."""
    read = _inputs(plans, jobs_file)
    written: Places[tuple[int, Path]] = Places()
    coming: Places[tuple[int, Path]] = Places()
    tasks = {}
    for number, plan in plans.items():
        with blaming(jobs_file, number):
            _claim(plan, number, written)
            after = {path: _writers(coming, path) for path in plan.inputs}
            _check_present(plan, {path for path, writers in after.items() if writers})
            if not redo and not any(after.values()) and is_finished(plan):
                continue
            plan.check()
            _check_against_readers(plan, number, read)
        tasks[number] = Task(plan, frozenset(writer for writers in after.values() for writer in writers))
        for target in plan.targets:
            coming.add(target.path, (number, target.path))
    _require_all_models(tasks, jobs_file)
    return tasks


def _inputs(plans: Mapping[int, Plan], jobs_file: Path) -> Places[tuple[Path, list[int]]]:
    """Each input, with the jobs that read it."""
    readers = {jobs_file: [_THE_BATCH]}
    for number, plan in plans.items():
        with blaming(jobs_file, number):
            if plan.kind == "scene":
                require_extra("scene")
            for path in plan.inputs:
                readers.setdefault(path, []).append(number)
    return Places((file, (path, numbers)) for path, numbers in readers.items() for file in files_behind(path))


def _writers(coming: Places[tuple[int, Path]], path: Path) -> list[int]:
    """The jobs that are yet to make this input. Of what they put in a folder that exists, only pictures are read."""
    added = [each for each in coming.inside(path) if each[1].suffix.lower() in FORMATS or not path.exists()]
    return [number for number, _ in (*coming.at(path), *coming.around(path), *added)]


def _claim(plan: Plan, number: int, written: Places[tuple[int, Path]]) -> None:
    for target in plan.targets:
        for other, path in (*written.at(target.path), *written.inside(target.path), *written.around(target.path)):
            clash = path if path == target.path else f"{path}, which overlaps {target.path}"
            raise VisCtrlError(f"An earlier job also writes {clash} (job {other}). Give each job its own outputs.")
    for target in plan.targets:
        written.add(target.path, (number, target.path))


def _check_present(plan: Plan, coming: set[Path]) -> None:
    for path in filter(None, (plan.source, plan.path("splats"), *plan.setting_files)):
        if path not in coming and not (files_of(path) if is_pattern(path) else path.exists()):
            raise VisCtrlError(f"There is no file {path}. Check the path.")


def _check_against_readers(plan: Plan, number: int, read: Places[tuple[Path, list[int]]]) -> None:
    """A later job may read this one's result. Anything else that a job reads must stay as it is."""
    for target in plan.targets:
        for path, readers in inputs_harmed(target.path, read):
            if readers[0] == _THE_BATCH:
                raise VisCtrlError(f"Writing {target.path} would overwrite the jobs file. Choose another output.")
            if readers[0] <= number or not is_result(plan, target.path):
                raise VisCtrlError(
                    f"Writing {target.path} would overwrite the input {path} of job {readers[0]}. "
                    "Choose another output."
                )


def _require_all_models(tasks: Mapping[int, Task], jobs_file: Path) -> None:
    """Each job announces its own downloads when it starts."""
    faults: dict[str, int] = {}
    for number, task in tasks.items():
        try:
            task.plan.require_models(Progress())
        except VisCtrlError as error:
            faults.setdefault(str(error), number)
    if faults:
        raise VisCtrlError("\n".join(f"{jobs_file}, job {number}: {fault}" for fault, number in faults.items()))
