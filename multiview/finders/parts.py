"""The part of a subject, or the thing before it, that one click means."""

import numpy as np

from editors.base import Mask
from editors.pixels.filters import overlap, size_of
from multiview.finders.sam import Point, Segmenter
from multiview.pictures.geometry import Box, reframe, without_specks
from multiview.pictures.views import Frame

_MOST = 1 / 3, 0.8
"""The largest share of the subject that a part is taken to be, and the largest if SAM draws no smaller one."""
_SURE = 0.6
"""SAM gives a rider 0.65, and a lamp or a window over 0.8."""
_SAME = 0.5
"""The least overlap of a mask with its draft. With less, it answers the box and no longer the click."""
_CLOSEST = 16
"""The side, in pixels, of the smallest window that SAM is shown."""


def part_at(frame: Frame, subject: Mask, point: Point, segmenter: Segmenter) -> Mask:
    """The largest that SAM is sure of, such as a rider and not her sleeve. Empty if it sees only the whole subject."""
    whole, clicked = Box(0, 0, *size_of(frame)), Box(*(int(each) + step for step in (0, 1) for each in point))
    window = Box.around(subject).union(clicked) if subject.any() else whole
    window = window.padded(max(32, max(window.size) // 4)).intersection(whole)
    while max(window.size) >= _CLOSEST:
        shown, inside = np.ascontiguousarray(frame[window.slices]), subject[window.slices]
        drafts = _drafts(shown, (point[0] - window.x0, point[1] - window.y0), segmenter)
        # In a close window, the subject itself looks like a part.
        seen = np.count_nonzero(inside)
        for most in _MOST:
            if parts := [each for each in drafts if np.count_nonzero(each[0] & inside) <= most * seen]:
                best = max(parts, key=lambda each: (min(each[1], _SURE), np.count_nonzero(each[0])))
                return reframe(best[0], window, whole)
        window = clicked.padded(max(window.size) // 5).intersection(whole)
    return np.zeros_like(subject)


def _drafts(frame: Frame, point: Point, segmenter: Segmenter) -> list[tuple[Mask, float]]:
    """A point alone leaves SAM in doubt and its masks speckled, so each is asked for again by its own box."""
    first = [without_specks(mask) for mask, _ in segmenter.candidates(frame, None, [point], ())]
    return [
        (without_specks(mask), confidence)
        for draft in filter(np.any, first)
        for mask, confidence in segmenter.candidates(frame, Box.around(draft), [point], ())
        if mask[int(point[1]), int(point[0])] and overlap(mask, draft) >= _SAME
    ]
