"""Many jobs from one YAML file, with the models loaded once."""

import os
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import visctrl
from editors.errors import VisCtrlError
from multiview.running.run import Progress
from visctrl.batch.jobs_file import read_jobs
from visctrl.batch.receipts import note_finished
from visctrl.batch.schedule import Task, tasks_left
from visctrl.cluster import connected
from visctrl.jobs.faults import in_one_line
from visctrl.jobs.options import AnyPath, Report
from visctrl.jobs.plan import Plan

Outcome = Report | VisCtrlError


def batch(
    jobs: AnyPath, *, cluster: str | None = None, overwrite: bool = False, progress: Progress | None = None
) -> list[Report]:
    """Run a file's jobs, here or on Ray workers, and return the reports of those that ran, in the file's order.

    All jobs are checked first. One that fails doesn't stop the others: the failures are raised together at the end.
    Running the file again skips the jobs that are finished and unchanged, unless `overwrite` is set.
    """
    progress = progress or Progress()
    plans = read_jobs(Path(jobs), overwrite)
    tasks = tasks_left(plans, Path(jobs), redo=overwrite)
    for number in sorted(plans.keys() - tasks.keys()):
        progress.say(f"Job {number} is already done: {plans[number].result}")
    reports, faults = {}, {}
    progress.advance("jobs", 0, len(tasks))
    for done, (number, outcome) in enumerate(_outcomes(tasks, cluster, progress), 1):
        if isinstance(outcome, VisCtrlError):
            faults[number] = f"Job {number}: {outcome}"
            progress.say(f"Job {number} failed.")
        else:
            reports[number] = outcome
            progress.say(f"Job {number} wrote {outcome['output']}")
        progress.advance("jobs", done, len(tasks))
    if faults:
        raise VisCtrlError(
            "\n".join([f"{len(faults)} of {len(tasks)} jobs failed.", *map(faults.__getitem__, sorted(faults))])
        )
    return [reports[number] for number in sorted(reports)]


def _outcomes(tasks: Mapping[int, Task], cluster: str | None, progress: Progress) -> Iterator[tuple[int, Outcome]]:
    failed: set[int] = set()

    def work(number: int) -> Callable[[], Outcome]:
        if lacking := tasks[number].after & failed:
            return partial(VisCtrlError, f"It reads the result of job {min(lacking)}, which failed.")
        return partial(_attempt, tasks[number].plan, None if cluster else progress)

    def in_turn() -> Iterator[tuple[int, Outcome]]:
        if not cluster or not tasks:
            yield from ((number, work(number)()) for number in tasks)
            return
        with connected(cluster) as workers:
            waiting = set(tasks)
            while ready := sorted(number for number in waiting if not tasks[number].after & waiting):
                yield from ((ready[place], outcome) for place, outcome in workers.outcomes([*map(work, ready)]))
                waiting -= set(ready)

    for number, outcome in in_turn():
        if isinstance(outcome, VisCtrlError):
            failed.add(number)
        yield number, outcome


def _attempt(plan: Plan, progress: Progress | None) -> Outcome:
    edit = getattr(visctrl, f"edit_{plan.kind}")
    try:
        report: Report = edit(plan.source, settings=plan.settings, progress=progress, **plan.options)
        note_finished(plan)
    except Exception as error:
        if os.environ.get("VISCTRL_DEBUG"):
            traceback.print_exception(error)
        # A new error, since this one's traceback would keep the job's memory from the jobs that follow.
        return VisCtrlError(in_one_line(error))
    return report
