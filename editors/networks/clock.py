"""The time that this process has spent inside networks, for reports and benchmarks."""

import threading
import time
from typing import Any


class _Clock(threading.local):
    seconds = 0.0
    began = 0.0


_clock = _Clock()


def network_seconds() -> float:
    """This thread's total. A GPU works on after a call returns, so there it is a lower bound."""
    return _clock.seconds


def clocked[Module: Any](module: Module) -> Module:
    """Count a torch module's calls. Modules that call each other must not both be counted."""
    module.register_forward_pre_hook(_begin)
    module.register_forward_hook(_end)
    return module


def _begin(*_: Any) -> None:
    _clock.began = time.perf_counter()


def _end(*_: Any) -> None:
    _clock.seconds += time.perf_counter() - _clock.began
