"""Calling the functions of `tasks.py` in another process."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from editors.errors import VisCtrlError


class ColmapError(VisCtrlError):
    """COLMAP refused its input, or crashed."""


class Colmap:
    """A process that starts with the first call, and again after one that broke off."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def call(self, task: str, *arguments: Any, on_step: Callable[[], None] = lambda: None) -> Any:
        with self._turn:
            try:
                kind, value = self._exchange((task, arguments), on_step)
            except BaseException:
                # An answer that is still to come would be taken for the next call's.
                self.close()
                raise
        if kind == "error":
            raise ColmapError(value)
        return value

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

    def _exchange(self, request: Any, on_step: Callable[[], None]) -> tuple[str, Any]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = _start()
        process = self._process
        assert process.stdin and process.stdout
        while True:
            try:
                if request:
                    process.stdin.write(pickle.dumps(request))
                    process.stdin.flush()
                request, answer = None, pickle.load(process.stdout)
            except OSError, EOFError, pickle.UnpicklingError:
                raise ColmapError(f"COLMAP stopped with status {process.wait()}, perhaps for lack of memory.") from None
            if answer[0] != "step":
                return answer
            on_step()


def _start() -> subprocess.Popen[bytes]:
    # multiprocessing would import the user's main module, and with it torch. -P keeps this folder off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("tasks.py"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    noise = None if os.environ.get("VISCTRL_DEBUG") else subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=noise, env=environment)


_shared: dict[int, Colmap] = {}
"""By process id: a forked process must not talk into its parent's pipes."""


def ask(task: str, *arguments: Any) -> Any:
    """A quick task, in a process that all threads share."""
    return _shared.setdefault(os.getpid(), Colmap()).call(task, *arguments)


atexit.register(lambda: _shared.pop(os.getpid(), Colmap()).close())
