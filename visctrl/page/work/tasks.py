"""Work in the background, with its progress, its place in a queue and a way to cancel it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch.nn.modules.module import register_module_forward_pre_hook

from multiview.running.pace import Pace
from multiview.running.run import Progress
from visctrl.page.showing.wording import fault_of

_turns = threading.Condition()


class Cancelled(BaseException):
    """Like KeyboardInterrupt, it is no `Exception`, so that nothing on the way takes it for a failure."""


class Task[T](threading.Thread, Progress):
    """It starts as it is made, and ends with a `value`, with a `fault`, or cancelled with neither."""

    def __init__(self, work: Callable[["Task[T]"], T]) -> None:
        super().__init__(name="visctrl-page")
        self.value: T | None = None
        self.fault = ""
        self.notes: list[str] = []
        self.has_ended = self.is_cancelled = self.is_waiting = False
        self._work = work
        self._step, self._pace = ("", 0, 0), Pace()
        self.start()

    def run(self) -> None:
        try:
            self.value = self._work(self)
        except Cancelled:
            pass
        except Exception as error:
            # The error itself would hold on to all that its frames do, on the GPU too.
            self.fault = fault_of(error)
        finally:
            del self._work
            self.has_ended = True

    def advance(self, stage: str, done: int, total: int) -> None:
        self.stop_if_cancelled()
        if stage != self._step[0]:
            self._pace = Pace()
        self._pace.note(done, total)
        self._step = stage, done, total

    def say(self, message: str) -> None:
        self.notes.append(message)

    def cancel(self) -> None:
        with _turns:
            self.is_cancelled = True
            _turns.notify_all()

    def stop_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def status(self) -> tuple[str, str, float | None]:
        """What is going on, how far that is, and the same as a share if it is known."""
        stage, done, total = self._step
        if self.is_cancelled:
            return "Cancelling", "", None
        if self.is_waiting:
            return "Waiting for the job before this one", "", None
        if not stage:
            return "Getting ready", "", None
        detail = f"{done} of {total}"
        if done < total and (left := self._pace.seconds_left()):
            time = f"{max(1, round(left))} s" if left < 100 else f"{round(left / 60)} min"
            detail += f", about {time} left in this step"
        return stage.capitalize(), detail, done / total if 0 < done < total else None


class Queue:
    """Tasks go through it one at a time, in the order in which they came."""

    def __init__(self) -> None:
        self._tasks: list[Task] = []

    @contextmanager
    def turn(self, task: Task) -> Iterator[None]:
        try:
            with _turns:
                self._tasks.append(task)
                task.is_waiting = True
                _turns.wait_for(lambda: self._tasks[0] is task or task.is_cancelled)
                task.is_waiting = False
            task.stop_if_cancelled()
            yield
        finally:
            with _turns:
                self._tasks.remove(task)
                _turns.notify_all()


@contextmanager
def running_tasks() -> Iterator[None]:
    """Inside, a cancelled task stops at a network's next layer. At the end all are cancelled and waited for."""

    def before_layer(*_: object) -> None:
        if isinstance(thread := threading.current_thread(), Task):
            thread.stop_if_cancelled()

    # On a CPU a diffusion editor works for minutes between two reports of progress.
    with register_module_forward_pre_hook(before_layer):
        try:
            yield
        finally:
            tasks = [thread for thread in threading.enumerate() if isinstance(thread, Task)]
            for task in tasks:
                task.cancel()
            for task in tasks:
                task.join()
