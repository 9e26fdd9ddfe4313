"""Previews and runs in the background, with their progress and a way to cancel."""

import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import Any
from weakref import WeakSet

from torch.nn.modules.module import register_module_forward_pre_hook

from multiview.running.run import Progress

# One at a time for all tabs: they share the loaded models, and attention control changes a model while it is on.
_WORKER = futures.ThreadPoolExecutor(1, "visctrl-page")
_TASKS: "WeakSet[Task]" = WeakSet()


class Cancelled(BaseException):
    """Like KeyboardInterrupt, it is no `Exception`, so that nothing on the way takes it for a failure."""


class Task(Progress):
    def __init__(self, work: Callable[[Progress], Any]) -> None:
        self.notes: list[str] = []
        self._cancelled = threading.Event()
        self._stage, self._done, self._total = "", 0, 0
        self._began: dict[str, float] = {}
        self._latest = 0.0
        self.future: futures.Future[Any] = _WORKER.submit(self._run, work)
        _TASKS.add(self)

    def advance(self, stage: str, done: int, total: int) -> None:
        self._stop_if_cancelled()
        self._latest = time.monotonic()
        if done == 0 or stage not in self._began:
            self._began[stage] = self._latest
        self._stage, self._done, self._total = stage, done, total

    def say(self, message: str) -> None:
        self.notes.append(message)

    def cancel(self) -> None:
        self._cancelled.set()
        self.future.cancel()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        return self.future.cancelled() or bool(futures.wait([self.future], seconds).done)

    def status(self) -> tuple[str, float | None]:
        """What is going on, and the share of this stage that is done if that is known."""
        stage, done, total = self._stage, self._done, self._total
        if self._cancelled.is_set():
            return "Cancelling…", None
        if not self.future.running():
            return "Waiting for the job before this one…", None
        if not stage:
            return "Getting ready…", None
        text = f"{stage.capitalize()}: {done} of {total}"
        if not 0 < done < total:
            return text, None
        pace = (self._latest - self._began[stage]) / done
        left = max(1, round(pace * (total - done) - (time.monotonic() - self._latest)))
        return (
            f"{text}, about {f'{left} s' if left < 100 else f'{round(left / 60)} min'} left in this step",
            done / total,
        )

    def _run(self, work: Callable[[Progress], Any]) -> Any:
        worker = threading.current_thread()

        def before_layer(*_: object) -> None:
            if threading.current_thread() is worker:
                self._stop_if_cancelled()

        # On a CPU a diffusion editor works for minutes between two reports of progress.
        with register_module_forward_pre_hook(before_layer):
            return work(self)

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled


def cancel_all() -> None:
    tasks = list(_TASKS)
    for task in tasks:
        task.cancel()
    for task in tasks:
        task.wait()
