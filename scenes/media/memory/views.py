"""Frames in memory as views."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from editors.errors import VisCtrlError
from multiview.pictures.views import Frame
from multiview.running.store import Store, digest, storing_in
from multiview.settings.in_memory import Pixels, content_key, copied, has_pixels, is_indexable, is_stack
from scenes.media.memory.samples import Given, given_picture
from scenes.media.pictures import RasterViews
from scenes.media.rasters import Still, check_frames


def is_one_picture(value: Any) -> bool:
    """Three planes are a picture's channels in torch, and grey frames elsewhere."""
    is_channels_first = hasattr(value, "detach") and len(value.shape) == 3 and len(value) == 3
    return has_pixels(value) and (is_channels_first or not is_stack(value))


class MemoryViews(RasterViews):
    """They are read from the caller's sequence on demand, so a lazy one stays lazy."""

    def __init__(self, frames: Any, colour_space: str | None = None) -> None:
        if colour_space:
            raise VisCtrlError("colour_space describes files, and frames in memory are sRGB. Leave it out.")
        if is_one_picture(frames):
            raise VisCtrlError("That is one picture, and not a sequence of frames. Put it in a list.")
        if not (is_indexable(frames) or isinstance(frames, Iterable)):
            raise VisCtrlError(f"Can't take frames from {type(frames).__name__}. Give arrays or Pillow images.")
        self._frames: Any = frames if is_indexable(frames) else _Spool(frames)
        if not len(self._frames):
            raise VisCtrlError("The sequence has no frames.")
        check_frames("The sequence", len(self._frames))
        self._keys: dict[int, str] = {}
        self._sizes: dict[int, tuple[int, int]] = {}
        # Two, because motion is measured between neighbours, and a decoder would seek back to give one again.
        self._recent: dict[int, tuple[Given, Frame]] = {}

    def __len__(self) -> int:
        return len(self._frames)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_recent": {}}

    def given(self, index: int) -> Given:
        return self._read(index)[0]

    def raster(self, index: int) -> Still:
        return self.given(index).still

    def frame(self, index: int) -> Frame:
        return self._read(index)[1]

    def size(self, index: int) -> tuple[int, int]:
        if index not in self._sizes:
            self._load(index)
        return self._sizes[index]

    @cached_property
    def fingerprint(self) -> str:
        for index in range(len(self)):
            self.size(index)
        return digest([self._keys[index] for index in range(len(self))])

    def check_as_clip(self) -> None:
        """Read every frame, so that a bad one is named before any work."""
        for index in range(len(self)):
            if self.size(index) != self.size(0):
                sizes = ["{}x{}".format(*self.size(each)) for each in (index, 0)]
                raise VisCtrlError(f"Frame {index} is {sizes[0]} but frame 0 is {sizes[1]}. Give frames of one size.")

    def _read(self, index: int) -> tuple[Given, Frame]:
        recent = self._recent
        if index not in recent:
            given = self._load(index)
            recent = self._recent = dict(list(recent.items())[-1:]) | {index: (given, given.still.frame())}
        return recent[index]

    def _load(self, index: int) -> Given:
        name = f"Frame {index}" if len(self) > 1 else "The picture"
        pixels = copied(self._frames[index], name)
        given = given_picture(pixels, name)
        # A list or an array may be written to while its edits are read. Stored work would then hold the wrong pictures.
        if index not in self._keys or isinstance(self._frames, Sequence) or has_pixels(self._frames):
            key = content_key(pixels)
            if self._keys.setdefault(index, key) != key:
                raise VisCtrlError(f"{name} changed during the edit, which reads it again. Put the results elsewhere.")
        self._sizes[index] = given.still.size
        return given


class _Spool:
    """Frames that can be read only once, kept among the stored work in a file that goes when this does."""

    def __init__(self, frames: Iterable[Any]) -> None:
        self._starts: list[int] = []
        self._lock = threading.Lock()
        root = Store().root
        with storing_in(root):
            root.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = tempfile.TemporaryFile(dir=root)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for index, frame in enumerate(frames):
            check_frames("The sequence", index + 1)
            self._starts.append(self._file.tell())
            with storing_in(root):
                pickle.dump(copied(frame, f"Frame {index}"), self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Pixels:
        with self._lock:
            self._file.seek(self._starts[index])
            return pickle.load(self._file)
