"""Small things that pass in front of a subject, such as a flag. The tracker sees too coarsely to leave them out."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import grow, ramp, resize, scaled, size_of
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.views import Frame

_LONGEST_SIDE = 640
_LEVELS = 16
_RARE = 2e-4
"""The share of the subject that has a colour, below which that colour is not one of its own."""
_AREA = 20, 0.03
"""The least, in pixels, and the most, as a share of the subject."""
_MOST_CANDIDATES = 6
_SAME_COLOUR = 45.0, 20.0
"""The distance in 8-bit levels at which a colour is not, and surely is, the thing's."""
_SAME_SHAPE = 0.62
"""A Dice coefficient."""
_SEARCH, _SURROUND = 40, 6
"""In pixels: how far the thing may have moved, and how much around it must be unlike it."""
_LEAST_PARALLAX = 3
"""In pixels. What keeps its place on the subject is part of it."""


class Passers:
    """One has a colour that the subject lacks, moves across it, and was seen outside it a moment ago."""

    def __init__(self, known: Sequence[tuple[Frame, Mask]]) -> None:
        counts = [_histogram(frame, mask) for frame, mask in known]
        self._is_foreign = (np.max(counts, 0) < _RARE).ravel()
        self._recent = deque(known[-1:], maxlen=2)

    def without(self, frame: Frame, mask: Mask) -> Mask:
        """The next frame's mask, without them."""
        if mask.any():
            box = Box.around(mask)
            window = box.padded(max(_SEARCH, max(box.size) // 8)).clipped(size_of(mask))
            size = scaled(window.size, min(1, _LONGEST_SIDE / max(window.size)))
            views = [each for each in ((frame, mask), *reversed(self._recent)) if each[1].shape == mask.shape]
            now, *earlier = (
                (resize(seen[window.slices], size), resize(own[window.slices], size)) for seen, own in views
            )
            if (found := self._found(*now, earlier)).any():
                mask = mask & ~reframe(resize(found, window.size), window, Box(0, 0, *size_of(mask)))
        self._recent.append((frame, mask))
        return mask

    def forget(self) -> None:
        self._recent.clear()

    def _found(self, picture: Frame, mask: Mask, earlier: Sequence[tuple[Frame, Mask]]) -> Mask:
        foreign = cv2.morphologyEx(
            (self._is_foreign[_bins(picture)] & mask).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)
        )
        _, labels, stats, _ = cv2.connectedComponentsWithStats(foreign)
        areas, found = stats[:, cv2.CC_STAT_AREA], np.zeros_like(mask)
        fitting = 1 + np.flatnonzero((areas[1:] >= _AREA[0]) & (areas[1:] <= _AREA[1] * np.count_nonzero(mask)))
        for label in sorted(fitting, key=lambda each: -areas[each])[:_MOST_CANDIDATES]:
            x, y, width, height = stats[label, :4].tolist()
            box = Box(x, y, x + width, y + height).padded(_SURROUND).clipped(size_of(mask))
            blob = labels[box.slices] == label
            colour = np.median(picture[box.slices][blob], 0).astype(np.float32)
            shape = _likeness(picture[box.slices], colour)
            thing = (shape > 0.5) & (cv2.dilate(blob.view(np.uint8), None, iterations=3) > 0)
            is_distinct = np.count_nonzero(thing) > max(0.7 * shape.sum(), _AREA[0])
            if is_distinct and any(_was_outside(thing, box, colour, mask, *each) for each in earlier):
                found[box.slices] |= grow(thing, 1)
        return found


def _was_outside(thing: Mask, box: Box, colour: np.ndarray, mask: Mask, before: Frame, mask_before: Mask) -> bool:
    around = box.padded(_SEARCH).clipped(size_of(mask))
    alike = _likeness(before[around.slices], colour)
    shared, total = (cv2.matchTemplate(alike, np.float32(each), cv2.TM_CCORR) for each in (thing, np.ones_like(thing)))
    _, score, _, (x, y) = cv2.minMaxLoc(2 * shared / (total + np.count_nonzero(thing)))
    if score < _SAME_SHAPE or not mask_before.any():
        return False
    was = Box(around.x0 + x, around.y0 + y, around.x0 + x + box.size[0], around.y0 + y + box.size[1])
    parallax = np.subtract(box[:2], was[:2]) - (_centre(mask) - _centre(mask_before))
    return bool(mask_before[was.slices][thing].mean() < 0.2 and np.hypot(*parallax) >= _LEAST_PARALLAX)


def _centre(mask: Mask) -> np.ndarray:
    moments = cv2.moments(np.ascontiguousarray(mask).view(np.uint8))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def _likeness(picture: Frame, colour: np.ndarray) -> Matte:
    return ramp(np.linalg.norm(picture - colour, axis=-1), *_SAME_COLOUR)


def _bins(picture: Frame) -> np.ndarray:
    red, green, blue = (each.astype(np.uint16) for each in cv2.split(picture // (256 // _LEVELS)))
    return (red * _LEVELS + green) * _LEVELS + blue


def _histogram(frame: Frame, mask: Mask) -> np.ndarray:
    inside = np.ascontiguousarray(mask).view(np.uint8)
    counts = cv2.calcHist([np.ascontiguousarray(frame)], [0, 1, 2], inside, [_LEVELS] * 3, [0, 256] * 3)
    return counts / max(1, counts.sum())
