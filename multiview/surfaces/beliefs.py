"""The material probe's beliefs through a clip."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from editors.base import Mask, Picture
from editors.material.probe import Belief
from editors.pixels.filters import resize, size_of
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.subjects.materials import believed
from multiview.surfaces.steadying import Followed, glance

_STRIDE = 6
"""The probe sees every so many frames of a clip. Blending between them is quicker, and keeps fittings from blinking."""
_LEAST_FOLLOWED = 0.8


class Beliefs:
    """For the frames of a clip."""

    def __init__(self, crop_of: Callable[[int], Picture | None], views: Views, anchor: int, run: Run) -> None:
        self._crop_of, self._count, self._anchor = crop_of, len(views), anchor
        self._believed = partial(believed, owner=views.fingerprint, run=run)
        self._recent: dict[int, tuple[np.ndarray, Belief] | None] = {}

    def at(self, index: int, picture: Picture, mask: Mask) -> Belief:
        before = index - (index - self._anchor) % _STRIDE
        before, after = max(before, 0), min(before + _STRIDE, self._count - 1)
        sides = [self._seen(each) for each in ((index,) if index in (before, after) else (before, after))]
        if len(sides) == 1 or not all(sides):
            return sides[0][1] if len(sides) == 1 and sides[0] else self._believed(picture)
        grey = glance(picture)
        (first, trust), (second, other_trust) = (_followed(grey, *side) for side in sides if side)
        if (
            np.maximum(trust, other_trust)[resize(mask, size_of(grey))].sum()
            < _LEAST_FOLLOWED * mask.mean() * grey.size
        ):
            return self._believed(picture)
        early, late = (after - index) * (trust + 0.05), (index - before) * (other_trust + 0.05)
        return first + (late / (early + late))[..., None] * (second - first)

    def _seen(self, index: int) -> tuple[np.ndarray, Belief] | None:
        if index not in self._recent:
            crop = self._crop_of(index)
            seen = None if crop is None else (glance(crop), self._believed(crop))
            self._recent = dict(list(self._recent.items())[-1:]) | {index: seen}
        return self._recent[index]


def _followed(grey: np.ndarray, other: np.ndarray, belief: Belief) -> tuple[Belief, np.ndarray]:
    """Another frame's belief where its parts are in this one, and how far they were found."""
    followed = Followed.between(grey, other)
    return followed.brought(resize(belief, size_of(other), cv2.INTER_CUBIC), size_of(grey)), followed.trust
