"""A picture with its alpha, to be sampled at any size and slant."""

import math
from itertools import product

import cv2
import numpy as np

from editors.base import Matte, Picture
from editors.pixels.filters import resize, sample, scaled, size_of

_MOST_TAPS = 4
"""Along each side of a pixel. One that covers more of the picture takes a reduced copy."""
_LARGEST = 8192
"""The longer side; no view shows more."""


class Artwork:
    def __init__(self, picture: Picture, alpha: Matte) -> None:
        self.size = size_of(alpha)
        # Premultiplied, or the colour of transparent pixels would bleed into the edge.
        whole = np.dstack([picture * alpha[..., None], alpha])
        self._levels = [resize(whole, scaled(self.size, min(1, _LARGEST / max(self.size))))]

    def at(self, places: np.ndarray) -> tuple[Picture, Matte]:
        """Colour and alpha at each x and y from its top left corner, averaged over what a pixel covers."""
        padded = np.pad(places, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        down, across = (each[1:-1, 1:-1] for each in np.gradient(padded, axis=(0, 1)))
        size = np.array(self.size, np.float32)
        inward = np.minimum(places, size - places) / np.maximum(np.hypot(down, across), 1e-6)
        cover = np.clip(inward + 0.5, 0, 1).prod(-1)
        if not cover.any():
            return np.zeros((*cover.shape, 3), np.float32), cover
        spans = np.array([np.quantile(np.linalg.norm(each[cover > 0], axis=-1), 0.9) for each in (down, across)])
        level = self._level(spans.max())
        zoom = np.array(size_of(level), np.float32) / size
        taps = [_taps(span * zoom.max()) for span in spans]
        total = np.zeros((*cover.shape, 4), np.float32)
        for lower, further in product(*taps):
            total += sample(level, (places + lower * down + further * across) * zoom - 0.5, cv2.INTER_CUBIC)
        alpha = total[..., 3] / np.float32(len(taps[0]) * len(taps[1]))
        return np.clip(total[..., :3] / np.maximum(total[..., 3:], 1e-4), 0, 1), np.clip(alpha, 0, 1) * cover

    def _level(self, span: float) -> np.ndarray:
        number = 0
        while span * max(size_of(self._levels[number])) / max(self.size) > _MOST_TAPS:
            if max(size_of(self._levels[number])) == 1:
                break
            number += 1
            if number == len(self._levels):
                self._levels.append(resize(self._levels[-1], scaled(size_of(self._levels[-1]), 0.5)))
        return self._levels[number]


def _taps(span: float) -> np.ndarray:
    """Offsets within a pixel. The picture's own pixels already average some of it, and all of it at a span of 1."""
    count = min(math.ceil(max(span - 0.05, 1)), _MOST_TAPS)
    width = math.sqrt(1 - 1 / max(span, 1) ** 2)
    return (((np.arange(count) + 0.5) / count - 0.5) * width).astype(np.float32)
