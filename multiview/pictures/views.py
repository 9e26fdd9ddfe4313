"""Views: the pictures of a photo, a clip or a capture, behind one interface."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import UInt8

from editors.base import Mask, Picture
from editors.errors import VisCtrlError
from editors.pixels.filters import resize
from multiview.pictures.geometry import Box, working_size
from multiview.settings.in_memory import Place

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

    def working_crop(self, index: int, box: Box) -> Picture:
        """`crop`, which in a photo has at most `WORKING_PIXELS`, so that an editor's memory is bounded."""
        size = working_size(box.size, self.size(index)) if len(self) == 1 else box.size
        if size == box.size:
            return self.crop(index, box)
        narrowed = np.empty((box.size[1], size[0], 3), np.float32)
        for strip in box.strips():
            narrowed[strip.y0 - box.y0 : strip.y1 - box.y0] = resize(self.crop(index, strip), (size[0], strip.size[1]))
        return resize(narrowed, size)

    def index_of(self, at: int | str) -> int:
        """The view that a user means.

        An unpadded number in range is an index. Anything else names a file if one has that name or stem, and is
        otherwise read as a decimal index or, past the last, as the number that a file's name ends in.
        """
        text = str(at)
        number = int(text) if text.isdecimal() else None
        is_in_range = number is not None and number < len(self)
        if number is not None and is_in_range and text == str(number):
            return number
        names = [PurePath(self.name(index)) for index in range(len(self))]
        for index, name in enumerate(names):
            if text in (name.as_posix(), name.with_suffix("").as_posix(), name.name, name.stem):
                return index
        if number is None and not isinstance(at, int):
            raise VisCtrlError(f"No view is named '{at}'. Use a name like '{self.name(0)}' or a number from 0.")
        if number is not None and is_in_range:
            return number
        numbers = [frame_number(name) for name in names]
        if number is not None and numbers.count(number) == 1:
            return numbers.index(number)
        raise VisCtrlError(f"There is no view {at}. Use a number from 0 to {len(self) - 1}.")


def frame_number(name: str | PurePath) -> int | None:
    """The number that a file's stem ends in, as in `shot.1001.exr`."""
    digits = re.search(r"[0-9]+$", PurePath(name).stem)
    return int(digits[0]) if digits else None


class FrameOf(NamedTuple):
    """One frame of a clip, where a picture file could stand."""

    path: Place
    number: int

    def __str__(self) -> str:
        return f"Frame {self.number} of {self.path}"


PictureFile = Place | FrameOf


class Masks(Protocol):
    """A subject's mask in every view, at that view's size, read on demand; all False where it is absent."""

    @property
    def key(self) -> str:
        """Differs whenever the masks do."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Mask: ...


class SequenceViews(Views):
    """Frames that are already as the pipeline wants them."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._frames = frames

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self, index: int) -> Frame:
        return self._frames[index]
