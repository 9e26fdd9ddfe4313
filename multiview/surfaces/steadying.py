"""Estimates that are made afresh in each frame, kept from flickering."""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Matte, Picture
from editors.pixels.filters import blur, luminance, pixel_grid, ramp, resize, sample, scaled, size_of
from editors.pixels.flow import dense_flow
from multiview.pictures.layers import to_frame

_FLOW_PIXELS = 256 * 256
_MISMATCH = 0.06, 0.16
"""The difference in grey between which a place goes from followed to lost."""


def glance(picture: Picture) -> np.ndarray:
    """A crop in grey, small enough for a quick flow."""
    size = size_of(picture)
    return to_frame(luminance(resize(picture, scaled(size, min(1, (_FLOW_PIXELS / size[0] / size[1]) ** 0.5)))))


@dataclass(frozen=True)
class Followed:
    """Where the parts of one crop are in another, as shares of its size. Both are crops around the subject."""

    places: np.ndarray
    trust: Matte
    brightening: float
    """The logarithm of how much more light there is than in the other, all over."""

    @classmethod
    def between(cls, grey: np.ndarray, other: np.ndarray) -> "Followed":
        size = size_of(grey)
        other = resize(other, size)
        places = pixel_grid(size) + dense_flow(grey, other)
        then = sample(other, places)
        brightening = 2.2 * float(np.median(np.log((grey[::4, ::4] + 4.0) / (then[::4, ::4] + 4.0))))
        mismatch = blur(cv2.absdiff(then, grey).astype(np.float32) / 255, 3)
        return cls((places + 0.5) / np.array(size, np.float32), ramp(mismatch, *_MISMATCH[::-1]), brightening)

    def brought(self, planes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Planes that fill the other crop, as this one sees them."""
        shift = resize(self.places - _centres(size_of(self.places)), size)
        return sample(planes, (_centres(size) + shift) * np.array(size_of(planes), np.float32) - 0.5)


def _centres(size: tuple[int, int]) -> np.ndarray:
    return (pixel_grid(size) + 0.5) / np.array(size, np.float32)


class Steadier:
    """Remembers the frame before. A frame that does not follow it is left as it is."""

    def __init__(self) -> None:
        self._last: tuple[int, Picture, dict[str, Matte]] | None = None
        self._before: tuple[dict[str, Matte], Followed] | None = None

    def turn_to(self, index: int, source: Picture) -> None:
        self._before = None
        if self._last and self._last[0] == index - 1:
            self._before = self._last[2], Followed.between(glance(source), glance(self._last[1]))

    def steadied(self, name: str, plane: Matte, memory: float, is_light: bool = False) -> Matte:
        """`memory` is the earlier frames' share. Light, as a logarithm, still follows a fade or a flash at once."""
        if not self._before:
            return plane
        (planes, followed), size = self._before, size_of(plane)
        change = followed.brought(planes[name], size) - plane
        if is_light:
            change = blur(change, 1.0) + followed.brightening
        return plane + memory * resize(followed.trust, size) * change

    def remember(self, index: int, source: Picture, planes: dict[str, Matte]) -> None:
        self._last = index, source, planes
