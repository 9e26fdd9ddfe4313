"""Background work of which only the latest matters, such as the mask for a tab's clicks."""

from collections.abc import Callable
from dataclasses import dataclass

from visctrl.page.work.tasks import Queue, Task


@dataclass(frozen=True)
class Outcome[T]:
    """A task at one moment. It may end at the next, and an answer must not mix the two."""

    value: T | None = None
    fault: str = ""
    is_busy: bool = False
    progress: str = ""


class Slot[T]:
    def __init__(self) -> None:
        self.key: object = None
        self._task: Task[T] | None = None
        self._queue = Queue()

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not self._task.has_ended

    def outcome(self, key: object, work: Callable[[Task[T]], T]) -> Outcome[T]:
        """For the inputs that `key` stands for. Work on earlier ones is cancelled, and nobody hears of it again."""

        def in_turn(task: Task[T]) -> T:
            with self._queue.turn(task):
                return work(task)

        if self._task is None or key != self.key:
            self.clear()
            self.key, self._task = key, Task(in_turn)
        if self._task.has_ended:
            return Outcome(self._task.value, self._task.fault)
        stage, detail, _ = self._task.status()
        return Outcome(is_busy=True, progress=detail and f"{stage}: {detail}")

    def clear(self) -> None:
        if self._task:
            self._task.cancel()
        self.key = self._task = None
