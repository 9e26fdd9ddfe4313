"""Stored results of stages, keyed by their inputs. Resuming, reruns and workers all rest on it."""

import hashlib
import math
import os
import re
import shutil
import tempfile
import uuid
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel

from editors.errors import VisCtrlError

Arrays = dict[str, np.ndarray]

FORMAT = 1
"""Part of every key. It rises when a stage's results change meaning, so that stale work is never reused."""
DEFAULT_GIGABYTES = 10
_SHELF_NAME = re.compile(r"[a-z_-]+-[0-9a-f]{32}")


class Shelf:
    """One stage's results for one set of inputs. An entry is there whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name
        folder.mkdir(exist_ok=True)
        hold = FileLock(folder / f"{uuid.uuid4().hex}.hold", thread_local=False)
        hold.acquire()
        weakref.finalize(self, _release, hold)

    def __contains__(self, name: object) -> bool:
        # A power cut can leave a file that has its name and not yet its content.
        return zipfile.is_zipfile(self._path(name))

    def get(self, name: object) -> Arrays:
        with np.load(self._path(name), allow_pickle=False) as stored:
            return dict(stored)

    def put(self, name: object, arrays: Arrays) -> None:
        with (
            _writing(self.folder.parent),
            tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as file,
        ):
            try:
                np.savez(file, allow_pickle=False, **arrays)
                file.close()
                Path(file.name).replace(self._path(name))
            finally:
                Path(file.name).unlink(missing_ok=True)

    def fetch(self, name: object, make: Callable[[], Arrays]) -> Arrays:
        if name not in self:
            self.put(name, make())
        return self.get(name)

    def _path(self, name: object) -> Path:
        return self.folder / f"{name}.npz"


class Store:
    """A folder of shelves, from which those unused for longest go once it passes its size."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root or Path(os.environ.get("VISCTRL_CACHE") or user_cache_path("visctrl")) / "work"
        self._trimmed = False

    def shelf(self, stage: str, *inputs: Any) -> Shelf:
        """The shelf for these inputs: settings, arrays, files (by content) and plain values."""
        return self._open(f"{stage}-{digest((FORMAT, inputs))[:32]}")

    def scratch(self) -> Shelf:
        """A shelf that goes when its owner does."""
        shelf = self._open(f"scratch-{uuid.uuid4().hex}")
        weakref.finalize(shelf, shutil.rmtree, shelf.folder, ignore_errors=True)
        return shelf

    def _open(self, name: str) -> Shelf:
        with _writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self.root / "lock"):
                shelf = Shelf(self.root / name)
                if not self._trimmed:
                    self._trim()
                    self._trimmed = True
        return shelf

    def _trim(self) -> None:
        room = float(os.environ.get("VISCTRL_CACHE_GB", DEFAULT_GIGABYTES)) * 1e9
        folders = [folder for folder in self.root.iterdir() if _SHELF_NAME.fullmatch(folder.name)]
        used = {folder: _last_use_and_size(folder) for folder in folders}
        for folder in sorted(used, key=used.__getitem__, reverse=True):
            room -= used[folder][1]
            if (room < 0 or folder.name.startswith("scratch")) and not _is_held(folder):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _writing(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Free some space there, or set VISCTRL_CACHE to another folder"
        raise VisCtrlError(f"Can't store work in {root}: {error.strerror}. {fix}.") from error


def _last_use_and_size(folder: Path) -> tuple[float, int]:
    try:
        return folder.stat().st_mtime, sum(entry.stat().st_size for entry in os.scandir(folder))
    except FileNotFoundError:  # Another job is changing it at this moment.
        return math.inf, 0


def _is_held(folder: Path) -> bool:
    """Whether a living job uses the shelf; the system frees a killed job's locks."""
    for hold in folder.glob("*.hold"):
        try:
            with FileLock(hold, blocking=False):
                pass
        except Timeout:
            return True
    return False


def _release(hold: FileLock) -> None:
    hold.release()
    Path(hold.lock_file).unlink(missing_ok=True)


def digest(value: Any) -> str:
    """A hash of a value; a path stands for its content."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Path) and value.is_dir():
        value = {entry.name: entry for entry in sorted(value.iterdir()) if entry.is_file()}
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray):
        value = (value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest())
    if isinstance(value, dict):
        value = list(value.items())
    text = f"[{','.join(map(digest, value))}]" if isinstance(value, list | tuple) else repr(value)
    return hashlib.sha256(text.encode()).hexdigest()
