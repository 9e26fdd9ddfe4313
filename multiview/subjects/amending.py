"""Corrections by clicks. Each one's part is followed on its own, both ways, and added or taken away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from editors.base import Mask
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import clicked_parts, hints_by_view, obeying, without

MaskAt = Callable[[int], Mask]

_PATIENCE = 48
"""A part is let go after a stretch of this many views in which the tracker had it right anyway."""
_DIFFERENCE = 0.2
"""The least share of a part that the tracker must have wrong. Two outlines of one thing differ by less."""
_OVERREACH = 0.35
"""A part that takes this much more of the subject than it did where it was clicked has slid onto the subject."""


@dataclass
class _Part:
    view: int
    adds: bool
    at: MaskAt
    span: range
    share: float
    """Of the subject, where it was clicked."""
    mattered: dict[range, bool] = field(default_factory=dict)


class Amended:
    """Tracked masks with the clicks of these views. Nothing is followed farther than the views asked for need."""

    def __init__(
        self,
        views: Views,
        subject: Subject,
        clicked: Sequence[int],
        tracked: MaskAt,
        follow: Callable[[dict[int, Mask]], MaskAt],
        run: Run,
    ) -> None:
        self._views, self._tracked, self._run = views, tracked, run
        self._hints = hints_by_view(views, subject)
        self._parts: list[_Part] = []
        # A correction by a box or a mask says all that there is to say from its view on.
        replaced = [index for index in list(self._hints)[1:] if index not in clicked]
        for view in clicked:
            start = max((index + 1 for index in replaced if index < view), default=0)
            span = range(start, min((index for index in replaced if index > view), default=len(views)))
            mask = self._with_parts(view)
            for part, adds in clicked_parts(views.frame(view), mask, self._hints[view], run):
                self._parts.append(_Part(view, adds, follow({view: part}), span, _share(mask, part)))

    def __call__(self, index: int) -> Mask:
        mask, hint = self._with_parts(index), self._hints.get(index)
        # What comes from another view does not overrule this one's own clicks.
        return obeying(self._views.frame(index), mask, hint, self._run) if hint else mask

    def _with_parts(self, index: int) -> Mask:
        mask = self._tracked(index)
        for part in self._parts:
            if self._reaches(part, index):
                shown = part.at(index)
                if part.adds:
                    mask = mask | shown
                elif _share(mask, shown) <= part.share + _OVERREACH:
                    mask = without(mask, shown)
        return mask

    def _reaches(self, part: _Part, index: int) -> bool:
        if index not in part.span:
            return False
        step = 1 if index > part.view else -1
        between = range(part.view + step, index, step)
        for last in range(_PATIENCE, len(between) + 1, _PATIENCE):
            stretch = between[last - _PATIENCE : last]
            if stretch not in part.mattered:
                part.mattered[stretch] = any(self._matters(part, each) for each in reversed(stretch))
            if not part.mattered[stretch]:
                return False
        return True

    def _matters(self, part: _Part, index: int) -> bool:
        return _share(part.at(index), self._tracked(index) ^ part.adds) > _DIFFERENCE


def _share(whole: Mask, part: Mask) -> float:
    return np.count_nonzero(whole & part) / max(1, int(np.count_nonzero(whole)))
