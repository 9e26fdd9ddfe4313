"""Views: the pictures of a photo, a clip or a capture, behind one interface."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from jaxtyping import UInt8

from editors.base import Picture
from editors.errors import VisCtrlError
from multiview.geometry import Box

Frame = UInt8[np.ndarray, "height width 3"]
"""Upright sRGB. It may be shared with a cache, so nobody writes to it."""


class Views(ABC):
    """Pictures that can be read again, by index and in either direction, in bounded memory."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def frame(self, index: int) -> Frame:
        """A whole view in 8 bits, for analysis."""

    def size(self, index: int) -> tuple[int, int]:
        """A view's upright width and height."""
        height, width = self.frame(index).shape[:2]
        return width, height

    def crop(self, index: int, box: Box) -> Picture:
        """Part of a view at its full depth, for editing."""
        return self.frame(index)[box.slices] * np.float32(1 / 255)

    def name(self, index: int) -> str:
        """The view's file name, or the name that its file would get."""
        return f"{index:05d}.png"

    @cached_property
    def fingerprint(self) -> str:
        """Differs whenever the pictures do. Stored work is keyed by it."""
        digest = hashlib.sha256()
        for frame in self:
            digest.update(repr(frame.shape).encode())
            digest.update(np.ascontiguousarray(frame).data)
        return digest.hexdigest()

    def __iter__(self) -> Iterator[Frame]:
        return (self.frame(index) for index in range(len(self)))

    def index_of(self, at: int | str) -> int:
        """The view with this number or file name."""
        if isinstance(at, int):
            if not 0 <= at < len(self):
                raise VisCtrlError(f"There is no view {at}. Use a number from 0 to {len(self) - 1}.")
            return at
        for index in range(len(self)):
            name = PurePath(self.name(index))
            if at in (name.as_posix(), name.name, name.stem):
                return index
        raise VisCtrlError(f"No view is named '{at}'. Use a name like '{self.name(0)}' or a number from 0.")


class SequenceViews(Views):
    """Any indexable sequence of RGB frames: arrays, Pillow images, or a `decord.VideoReader`."""

    def __init__(self, frames: Sequence[Any]) -> None:
        if not len(frames):
            raise VisCtrlError("The sequence has no frames.")
        self._frames = frames
        self._latest: tuple[int, Frame] | None = None

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self, index: int) -> Frame:
        # A decoder would seek back to its last key frame to give the same frame again.
        latest = self._latest
        if latest is None or latest[0] != index:
            item = self._frames[index]
            frame = np.asarray(item.asnumpy() if hasattr(item, "asnumpy") else item)
            if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
                raise VisCtrlError(f"Frame {index} is {frame.dtype} {frame.shape}. Give height x width x 3 RGB uint8.")
            latest = self._latest = index, frame
        return latest[1]
