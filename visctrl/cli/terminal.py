"""What the terminal shows while a job runs: bars with the time remaining, and none of the libraries' chatter."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from editors.networks.fetching.weights import DOWNLOAD_STAGE
from multiview.running.pace import Pace
from multiview.running.run import Progress


class Bars(Progress):
    """One bar a stage."""

    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._tasks: dict[str, bars.TaskID] = {}
        self._paces: dict[str, Pace] = {}
        self._tenths = 0

    def advance(self, stage: str, done: int, total: int) -> None:
        pace = self._paces.setdefault(stage, Pace())
        pace.note(done, total)
        if stage not in self._tasks:
            self._tasks[stage] = self._display.add_task(stage, total=total, pace=pace)
        elif done == 0:
            self._display.reset(self._tasks[stage], total=total)
        self._display.update(self._tasks[stage], completed=done, total=total)
        if stage == DOWNLOAD_STAGE and self._display.disable:
            self._log_download(done, total)

    def _log_download(self, done: int, total: int) -> None:
        """A log file has no bars, and a long silence there looks like a hang."""
        tenths = 10 * done // max(1, total)
        if tenths > self._tenths:
            self.say(f"Downloaded {done} of {total} MB.")
        self._tenths = tenths

    def say(self, message: str) -> None:
        self._display.console.print(message)


class _TimeLeft(bars.ProgressColumn):
    """Of a finished stage, the time that it took."""

    def render(self, task: bars.Task) -> Text:
        seconds = task.finished_time if task.finished else task.fields["pace"].seconds_left()
        style = "progress.elapsed" if task.finished else "progress.remaining"
        return Text("-:--:--" if seconds is None else str(timedelta(seconds=round(seconds))), style)


def console(stderr: bool = False) -> Console:
    """A console on which brackets and colons in users' paths stay as they are."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        _TimeLeft(),
    )
    screen = console(stderr=True)
    with bars.Progress(*columns, console=screen, disable=not screen.is_terminal) as display:
        yield Bars(display)


def quieten_libraries() -> None:
    """Must run before they are imported."""
    # Their own bars then show only for long waits, such as the download of a metric's model.
    os.environ.setdefault("TQDM_DELAY", "5")
    warnings.simplefilter("ignore")
    for library in ("TRANSFORMERS", "DIFFUSERS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
