"""How long a stage has yet to run, for the terminal and the page alike."""

import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

_REMEMBERED = 1024
_ENOUGH_REPORTS, _ENOUGH_SHARE = 16, 0.05
"""Either will do. Of a long stage, the first few steps say little."""


class Pace:
    """A stage's first steps load and compile, and may take a hundred times as long as the rest.

    So only the later half of its reports counts, and of those not the one longest wait.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._total = clock, 0
        self._reports: deque[tuple[float, int]] = deque(maxlen=_REMEMBERED)

    def note(self, done: int, total: int) -> None:
        if not done or total != self._total or (self._reports and done < self._reports[-1][1]):
            self._reports.clear()
        self._total = total
        if not self._reports or done > self._reports[-1][1]:
            self._reports.append((self._clock(), done))

    def seconds_left(self) -> float | None:
        """None while it is too early to tell."""
        reports = list(self._reports)
        if len(reports) < 3:
            return None
        latest, done = reports[-1]
        if len(reports) < _ENOUGH_REPORTS and done - reports[0][1] < _ENOUGH_SHARE * self._total:
            return None
        steps = sorted((b[0] - a[0], b[1] - a[1]) for a, b in pairwise(reports[len(reports) // 2 :]))
        seconds, count = map(sum, zip(*steps[: -1 if len(steps) > 3 else None], strict=True))
        return max(0.0, seconds / count * (self._total - done) - (self._clock() - latest))
