"""Stored results of stages, keyed by their inputs. Resuming, reruns and workers all rest on it."""

import hashlib
import io
import os
import shutil
import tempfile
import uuid
import weakref
import zlib
from collections import defaultdict
from collections.abc import Buffer, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import BaseModel

from editors.errors import VisCtrlError
from multiview.running.provenance import files_under, product_key
from multiview.running.room import SCRATCH, SPARE, Overflow, Room
from multiview.settings.in_memory import InMemory

Arrays = dict[str, np.ndarray]

_CHECK_BYTES = 4


class Shelf:
    """One stage's results for one set of inputs. An entry is there whole and undamaged, or not at all."""

    def __init__(self, folder: Path, room: Room, overflow: Overflow) -> None:
        self.folder, self._room, self._overflow = folder, room, overflow
        self.key = folder.name
        self._is_spare = self.key.startswith(SPARE)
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
        # A zip file's own checks leave out its list of members. Its readers ignore what follows that list.
        parts = content.getbuffer(), _check_of(content.getbuffer())
        with storing_in(self._room.root):
            if self._room.take(sum(map(len, parts)), self._is_spare):
                self._write(self._path(name), parts)
                self._overflow.places.pop(str(name), None)
                return
        self.discard(name)
        if not self._is_spare:
            with storing_in(Path(tempfile.gettempdir()), "raise VISCTRL_CACHE_GB"):
                self._overflow.write(str(name), parts)

    def fetch(self, name: object, make: Callable[[], Arrays]) -> Arrays:
        if (content := self._read(name)) is not None:
            return _arrays_in(content)
        self.put(name, made := make())
        return made if self._is_spare else self.get(name)

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """An entry that others read by its path, such as a PNG. `write` makes it if it is missing or damaged."""
        if not self.has_file(name):
            with storing_in(self._room.root), tempfile.TemporaryDirectory(dir=self.folder) as aside:
                write(made := Path(aside, name))
                if not self._is_spare:
                    self._room.take(made.stat().st_size)
                self.put(name, {"digest": np.array(digest(made))})
                made.replace(self.folder / name)
        return self.folder / name

    def has_file(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and name in self and self.get(name)["digest"] == digest(path)

    def keep_copy(self, name: str, original: Path) -> None:
        """Make it a `file`, if there is room."""
        with storing_in(self._room.root):
            if self._room.take(original.stat().st_size, self._is_spare):
                self.file(name, original.copy)

    def discard(self, name: object) -> None:
        self._overflow.places.pop(str(name), None)
        self._path(name).unlink(missing_ok=True)

    def empty(self) -> None:
        for path in self.folder.glob("*"):
            if path.is_file() and path.suffix != ".hold":
                path.unlink(missing_ok=True)

    def _write(self, path: Path, parts: Sequence[Buffer]) -> None:
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as file:
            try:
                file.writelines(parts)
                file.close()
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)

    def _read(self, name: object) -> bytes | None:
        if str(name) in self._overflow.places:
            return self._overflow.read(str(name))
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
    """A folder of shelves."""

    def __init__(self, root: Path | None = None) -> None:
        cache = Path(os.environ.get("VISCTRL_CACHE") or user_cache_path("visctrl"))
        self.root = root or cache.expanduser().absolute() / "work"
        self._room = Room(self.root)
        self._overflows: dict[str, Overflow] = defaultdict(Overflow)
        self._product = product_key()

    def shelf(self, stage: str, *inputs: Any) -> Shelf:
        """The shelf for this code and these inputs: settings, arrays, files (by content) and plain values."""
        name = f"{stage}-{digest((self._product, inputs))[:32]}"
        return self._open(name, self._overflows[name])

    def spare(self, stage: str, *inputs: Any) -> Shelf:
        """A shelf for what is large and quick to make again. It keeps only what fits beside all other work."""
        return self.shelf(f"{SPARE}-{stage}", *inputs)

    def scratch(self) -> Shelf:
        """A shelf that goes when its owner does."""
        shelf = self._open(f"{SCRATCH}-{uuid.uuid4().hex}", Overflow())
        weakref.finalize(shelf, shutil.rmtree, shelf.folder, ignore_errors=True)
        return shelf

    def _open(self, name: str, overflow: Overflow) -> Shelf:
        with storing_in(self.root):
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._room.lock():
                shelf = Shelf(self.root / name, self._room, overflow)
                if not self._room.own:
                    self._room.cleared()
                self._room.own.add(name)
        return shelf


@contextmanager
def storing_in(root: Path, way_out: str = "set VISCTRL_CACHE to another folder") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VisCtrlError(
            f"Can't store work in {root}: {error.strerror}. Free some space there, or {way_out}."
        ) from error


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
