"""The correspondence of a clip: the plan's links, at the frames' own pixels."""

from collections.abc import Sequence

import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import resize
from multiview.carrying.carrier import Target
from multiview.carrying.correspondence import Inherited, Relation, Seen
from multiview.carrying.key_views import KeyViewCarrier
from multiview.carrying.motion.footage import Footage
from multiview.carrying.motion.links import Link
from multiview.carrying.motion.plan import make_plan
from multiview.pictures.geometry import Box, extended

_RELIEF_SPAN = 3.0
"""In cells."""


class Motion:
    keys_at_hand = 3

    def __init__(self, target: Target) -> None:
        self._target = target
        footage = Footage(target)
        self._cell, self.relief_span = footage.cell, _RELIEF_SPAN * footage.cell
        self.chains, self._links = make_plan(footage, target)
        self._admitted: set[int] = set()

    def plan(self) -> Sequence[int]:
        return [key for chain in self.chains for key in chain]

    def mask(self, index: int) -> Mask:
        return self._target.masks[index]

    def inherited(self, key: int, box: Box) -> Inherited | None:
        if not (links := self._links_of(key, "recalled", "parent")):
            return None
        kept = [self._at_pixels(link, link.trust, box) for link in links]
        # What is not settled still has a best guess to start from: the last key view's.
        shares = [*kept[:-1], kept[-1] + np.float32(1e-4)]
        total, worn = np.sum(shares, axis=0), np.zeros(box.size[::-1], bool)
        relations = [self._relation(link, box, share / total) for link, share in zip(links, shares, strict=True)]
        for link in self._links_of(key, "worn"):
            worn = self._at_pixels(link, link.trust, box) > 0.5
        return Inherited(relations, np.ones_like(worn), np.minimum(np.sum(kept, axis=0), 1), worn)

    def admit(self, key: int, box: Box, edited: Mask) -> None:
        self._admitted.add(key)

    def stands_alone(self, index: int) -> bool:
        return False

    def seen(self, index: int, box: Box) -> Seen | None:
        whole = np.ones(box.size[::-1], np.float32)
        if index in self._admitted:
            return Seen([Relation(index, box, _pixels_of(box), whole)], whole > 0)
        if not (links := self._links_of(index, "behind", "ahead")):
            return None
        behind, ahead = links[0], links[-1]
        if ahead is behind or ahead.trust.max() <= 0.01:
            return Seen([self._relation(behind, box, whole)], whole > 0)
        share = self._at_pixels(ahead, ahead.trust, box)
        return Seen([self._relation(behind, box, 1 - share), self._relation(ahead, box, share)], whole > 0)

    def _links_of(self, index: int, *names: str) -> list[Link]:
        entry = self._links.get(index)
        return [link for name in names if (link := Link.unpacked(entry, name)) and link.key in self._admitted]

    def _relation(self, link: Link, box: Box, trust: Matte) -> Relation:
        places = self._at_pixels(link, link.shift * self._cell, box) + _pixels_of(box)
        gain = None if self._target.is_paint else self._at_pixels(link, link.gain, box)
        return Relation(link.key, box, places, trust, gain)

    def _at_pixels(self, link: Link, cells: np.ndarray, box: Box) -> np.ndarray:
        pixels = link.box.times(self._cell)
        outer = pixels.union(box)
        return extended(resize(cells, pixels.size), pixels, outer)[box.within(outer).slices]


class MotionCarrier(KeyViewCarrier[Motion]):
    def __init__(self, target: Target) -> None:
        super().__init__(target, Motion(target))

    def chains(self) -> list[list[int]]:
        """Parts of the plan that don't depend on each other."""
        return self.correspondence.chains


def _pixels_of(box: Box) -> np.ndarray:
    return np.dstack(np.meshgrid(*(np.arange(box[axis], box[axis + 2], dtype=np.float32) for axis in (0, 1))))
