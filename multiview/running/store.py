"""Stored results of stages, keyed by their inputs. Resuming, reruns and workers all rest on it."""

import hashlib
import io
import math
import os
import re
import shutil
import tempfile
import uuid
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel

from editors.errors import VisCtrlError
from multiview.running.provenance import files_under, product_key
from multiview.settings.in_memory import InMemory

Arrays = dict[str, np.ndarray]

DEFAULT_GIGABYTES = 10
_BYTES = {"b": 1, "": 10**9} | {
    letter + ending: base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}
"""In each unit of `VISCTRL_CACHE_GB`."""
_CHECK_BYTES = 4
_SHELF_NAME = re.compile(r"[a-z_-]+-[0-9a-f]{32}")


class Shelf:
    """One stage's results for one set of inputs. An entry is there whole and undamaged, or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name
        folder.mkdir(exist_ok=True)
        hold = FileLock(folder / f"{uuid.uuid4().hex}.hold", thread_local=False)
        hold.acquire()
        weakref.finalize(self, _release, hold)

    def __contains__(self, name: object) -> bool:
        return self._read(name) is not None

    def get(self, name: object) -> Arrays:
        if (content := self._read(name)) is None:
            raise VisCtrlError(f"{self._path(name)} was damaged or removed while in use. Run the job again.")
        return _arrays_in(content)

    def put(self, name: object, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        with (
            storing_in(self.folder.parent),
            tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as file,
        ):
            try:
                # A zip file's own checks leave out its list of members. Its readers ignore what follows that list.
                file.writelines([content.getbuffer(), _check_of(content.getbuffer())])
                file.close()
                Path(file.name).replace(self._path(name))
            finally:
                Path(file.name).unlink(missing_ok=True)

    def fetch(self, name: object, make: Callable[[], Arrays]) -> Arrays:
        if (content := self._read(name)) is not None:
            return _arrays_in(content)
        self.put(name, make())
        return self.get(name)

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """An entry that others read by its path, such as a PNG. `write` makes it if it is missing or damaged."""
        path = self.folder / name
        if not (path.is_file() and name in self and self.get(name)["digest"] == digest(path)):
            with storing_in(self.folder.parent), tempfile.TemporaryDirectory(dir=self.folder) as aside:
                write(made := Path(aside, name))
                self.put(name, {"digest": np.array(digest(made))})
                made.replace(path)
        return path

    def discard(self, name: object) -> None:
        self._path(name).unlink(missing_ok=True)

    def _read(self, name: object) -> bytes | None:
        try:
            content = self._path(name).read_bytes()
        except OSError:
            return None
        return content if content[-_CHECK_BYTES:] == _check_of(memoryview(content)[:-_CHECK_BYTES]) else None

    def _path(self, name: object) -> Path:
        return self.folder / f"{name}.npz"


def _check_of(content: memoryview) -> bytes:
    # From 1, or four zeros would pass for a sound file with nothing in it.
    return zlib.crc32(content, 1).to_bytes(_CHECK_BYTES)


def _arrays_in(content: bytes) -> Arrays:
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        return dict(stored)


class Store:
    """A folder of shelves, from which those unused for longest go once it passes its size."""

    def __init__(self, root: Path | None = None) -> None:
        cache = Path(os.environ.get("VISCTRL_CACHE") or user_cache_path("visctrl"))
        self.root = root or cache.expanduser().absolute() / "work"
        self._room, self._trimmed = _size_limit(), False
        self._product = product_key()

    def shelf(self, stage: str, *inputs: Any) -> Shelf:
        """The shelf for this code and these inputs: settings, arrays, files (by content) and plain values."""
        return self._open(f"{stage}-{digest((self._product, inputs))[:32]}")

    def scratch(self) -> Shelf:
        """A shelf that goes when its owner does."""
        shelf = self._open(f"scratch-{uuid.uuid4().hex}")
        weakref.finalize(shelf, shutil.rmtree, shelf.folder, ignore_errors=True)
        return shelf

    def _open(self, name: str) -> Shelf:
        with storing_in(self.root):
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self.root / "lock"):
                shelf = Shelf(self.root / name)
                if not self._trimmed:
                    self._trim()
                    self._trimmed = True
        return shelf

    def _trim(self) -> None:
        room = self._room
        folders = [folder for folder in self.root.iterdir() if _SHELF_NAME.fullmatch(folder.name)]
        used = {folder: _last_use_and_size(folder) for folder in folders}
        for folder in sorted(used, key=used.__getitem__, reverse=True):
            room -= used[folder][1]
            if (room < 0 or folder.name.startswith("scratch")) and not _is_held(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _size_limit() -> float:
    text = os.environ.get("VISCTRL_CACHE_GB", "").strip() or str(DEFAULT_GIGABYTES)
    size = re.fullmatch(r"(inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)", text.lower())
    if not size or size[2] not in _BYTES:
        raise VisCtrlError(f"VISCTRL_CACHE_GB is '{text}', which is not a size. Set it to one like 10, 2.5GB or 500MB.")
    return float(size[1]) * _BYTES[size[2]]


@contextmanager
def storing_in(root: Path) -> Iterator[None]:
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
    """A hash of a value; a path stands for its content, and a folder's takes in its subfolders."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, InMemory):
        value = value.content_keys()
    if isinstance(value, Path) and value.is_dir():
        value = {file.relative_to(value).as_posix(): file for file in files_under(value)}
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray):
        value = (value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest())
    if isinstance(value, dict):
        value = list(value.items())
    text = f"[{','.join(map(digest, value))}]" if isinstance(value, list | tuple) else repr(value)
    return hashlib.sha256(text.encode()).hexdigest()
