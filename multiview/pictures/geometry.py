"""Boxes, and the masks and pictures inside them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import grow, resize, scaled, size_of

WORKING_PIXELS = 4096 * 3072
"""The most of a photo that is selected or edited at once: a 4K frame or a phone's 12 megapixels, as they are."""
_PHOTO_PIXELS_AN_EDITED_ONE = 12
"""A pixel takes about 130 bytes in the patch editor, and 11 as part of the photo and its masks."""
_STRIP_PIXELS = 2**21


class Box(NamedTuple):
    """Whole pixels; the far edges are excluded."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        """The tight box; it is empty if the mask is."""
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return max(0, self.x1 - self.x0), max(0, self.y1 - self.y0)

    @property
    def is_empty(self) -> bool:
        return 0 in self.size

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y0, self.y1), slice(self.x0, self.x1)

    def padded(self, pixels: int) -> "Box":
        return Box(self.x0 - pixels, self.y0 - pixels, self.x1 + pixels, self.y1 + pixels)

    def times(self, factor: int) -> "Box":
        return Box(*(edge * factor for edge in self))

    def clipped(self, size: tuple[int, int]) -> "Box":
        """The part inside a picture of this width and height."""
        return self.intersection(Box(0, 0, *size))

    def intersection(self, other: "Box") -> "Box":
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, max(x0, min(self.x1, other.x1)), max(y0, min(self.y1, other.y1)))

    def union(self, other: "Box") -> "Box":
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        return Box(min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1))

    def strips(self) -> list["Box"]:
        """Bands of rows that together are this box, each small enough to be worked on in floats."""
        rows = max(1, _STRIP_PIXELS // max(1, self.size[0]))
        return [Box(self.x0, y, self.x1, min(y + rows, self.y1)) for y in range(self.y0, self.y1, rows)]

    def within(self, outer: "Box") -> "Box":
        """This box in the coordinates of a crop."""
        return Box(self.x0 - outer.x0, self.y0 - outer.y0, self.x1 - outer.x0, self.y1 - outer.y0)


def working_size(size: tuple[int, int], photo: tuple[int, int] = (0, 0)) -> tuple[int, int]:
    """The size itself, or that shape at `WORKING_PIXELS`; at fewer, if a larger photo is in memory beside it."""
    spent = max(0, math.prod(photo) - WORKING_PIXELS) / _PHOTO_PIXELS_AN_EDITED_ONE
    most, pixels = max(WORKING_PIXELS - spent, WORKING_PIXELS / 3), math.prod(size)
    return size if pixels <= most else scaled(size, math.sqrt(most / pixels))


def reframe(values: np.ndarray, old: Box, new: Box) -> np.ndarray:
    """What filled `old`, as seen through `new`; zero elsewhere."""
    result = np.zeros((*new.size[::-1], *values.shape[2:]), values.dtype)
    shared = old.intersection(new)
    if not shared.is_empty:
        result[shared.within(new).slices] = values[shared.within(old).slices]
    return result


def pack_mask(mask: Mask) -> dict[str, np.ndarray]:
    """A mask in one bit for each pixel of its box."""
    box = Box.around(mask)
    return {"size": np.array(mask.shape[::-1]), "box": np.array(box), "bits": np.packbits(mask[box.slices])}


def unpack_mask(packed: dict[str, np.ndarray]) -> Mask:
    box = Box(*packed["box"].tolist())
    width, height = box.size
    inside = np.unpackbits(packed["bits"], count=width * height).reshape(height, width).view(bool)
    return reframe(inside, box, Box(0, 0, *packed["size"].tolist()))


def extended(values: np.ndarray, box: Box, outer: Box) -> np.ndarray:
    """What filled `box`, with its border repeated to fill a box around it."""
    margins = box.y0 - outer.y0, outer.y1 - box.y1, box.x0 - outer.x0, outer.x1 - box.x1
    return cv2.copyMakeBorder(values, *margins, cv2.BORDER_REPLICATE) if any(margins) else values


def without_specks(mask: Mask) -> Mask:
    """Drops islands and fills holes that are tiny beside the subject."""
    size = size_of(mask)
    if (reduced := working_size(size)) != size:
        # Labelling takes a dozen bytes a pixel. The outline keeps its full resolution.
        small = resize(mask, reduced)
        cleaned = _without_specks(small)
        outline = grow(cleaned, 2) & grow(~cleaned, 2)
        return np.where(resize(outline, size), mask, resize(cleaned, size))
    return _without_specks(mask)


def _without_specks(mask: Mask) -> Mask:
    least = 0.002 * np.count_nonzero(mask)
    for _ in range(2):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))
        mask = ~(mask & (stats[:, cv2.CC_STAT_AREA] >= least)[labels])
    return mask
