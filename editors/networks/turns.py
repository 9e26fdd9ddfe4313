"""Which threads may be inside torch together.

Networks on a CPU or on CUDA run side by side. Two things must happen alone in the process: anything on mps, whose one
command queue aborts under two threads, and loading, for which the libraries change torch's default dtype for a while.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
_inside: list[tuple[int, bool]] = []
"""For each turn being taken: its thread, and whether it must be alone."""


@contextmanager
def turn(*, alone: bool) -> Iterator[None]:
    """Waits for other threads only, so a thread may take a turn inside one of its own."""
    me = threading.get_ident()
    with _changed:
        _changed.wait_for(lambda: not any(thread != me and (alone or solitary) for thread, solitary in _inside))
        _inside.append((me, alone))
    try:
        yield
    finally:
        with _changed:
            _inside.remove((me, alone))
            _changed.notify_all()
