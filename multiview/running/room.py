"""Keeping the stored work within its size limit, also while a job adds to it."""

import math
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Buffer, Sequence
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from editors.errors import VisCtrlError

DEFAULT_GIGABYTES = 10
SCRATCH, SPARE = "scratch", "spare"
"""How the names begin of shelves that last only as long as their job, and of those that are quick to make again."""
_BYTES = {"b": 1, "": 10**9} | {
    letter + ending: base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}
"""In each unit of `VISCTRL_CACHE_GB`."""
_SHELF_NAME = re.compile(r"[a-z_-]+-[0-9a-f]{32}")
_BETWEEN_COUNTS = 0.02
"""The share of the limit that is written before the folder is measured again. Other jobs may be filling it too."""


class Room:
    """The space in a folder of shelves. Spare ones go first, then those unused for longest, but none that is in use."""

    def __init__(self, root: Path) -> None:
        self.root, self._limit = root, _size_limit()
        self.own: set[str] = set()
        """The shelves that this job has opened."""
        self._granted = self._refused = 0.0

    def lock(self) -> FileLock:
        return FileLock(self.root / "lock")

    def take(self, size: int, is_spare: bool = False) -> bool:
        """Whether this many bytes may be added. Only spare work gives way to spare work."""
        step = _BETWEEN_COUNTS * self._limit
        if size > self._granted and self._refused <= 0:
            with self.lock():
                self._granted = min(self.cleared(size + step, is_spare), size + step)
            self._refused = step if size > self._granted and is_spare else 0
        if size > self._granted:
            self._refused = self._refused - size if is_spare else 0
            return False
        self._granted -= size
        return True

    def cleared(self, wanted: float = 0, only_spares: bool = False) -> float:
        """Remove shelves until this much is free, if that can be done, and return what is. Call it under the lock."""
        folders = [folder for folder in self.root.iterdir() if _SHELF_NAME.fullmatch(folder.name)]
        used = {folder: _last_use_and_size(folder) for folder in folders}
        free = self._limit - sum(size for _, size in used.values())
        for folder in sorted(used, key=lambda each: (not each.name.startswith((SCRATCH, SPARE)), used[each])):
            gives_way = free < wanted and (folder.name.startswith(SPARE) or not only_spares)
            if (gives_way or folder.name.startswith(SCRATCH)) and not (folder.name in self.own or _is_held(folder)):
                shutil.rmtree(folder, ignore_errors=True)
                free += used[folder][1]
        return free


class Overflow:
    """Entries that a job needs and has no room for, in a temporary file that not even a kill leaves behind."""

    def __init__(self) -> None:
        self.places: dict[str, tuple[int, int]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # A worker makes for itself what it does not find.
        return Overflow, ()

    def write(self, name: str, parts: Sequence[Buffer]) -> None:
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.seek(0, os.SEEK_END)
            self._file.writelines(parts)
            self._file.flush()
            self.places[name] = start, self._file.tell() - start

    def read(self, name: str) -> bytes:
        start, size = self.places[name]
        with self._lock:
            assert self._file
            self._file.seek(start)
            return self._file.read(size)


def _size_limit() -> float:
    text = os.environ.get("VISCTRL_CACHE_GB", "").strip() or str(DEFAULT_GIGABYTES)
    size = re.fullmatch(r"(inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)", text.lower())
    if not size or size[2] not in _BYTES:
        raise VisCtrlError(f"VISCTRL_CACHE_GB is '{text}', which is not a size. Set it to one like 10, 2.5GB or 500MB.")
    return float(size[1]) * _BYTES[size[2]]


def _last_use_and_size(folder: Path) -> tuple[float, int]:
    size = 0
    try:
        for entry in os.scandir(folder):
            size += entry.stat().st_size
        return folder.stat().st_mtime, size
    except FileNotFoundError:  # Another job is changing it at this moment.
        return math.inf, size


def _is_held(folder: Path) -> bool:
    """Whether a living job uses the shelf; the system frees a killed job's locks."""
    for hold in folder.glob("*.hold"):
        try:
            with FileLock(hold, blocking=False):
                pass
        except Timeout:
            return True
    return False
