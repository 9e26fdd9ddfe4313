"""The carry stage of a clip: key views' edits, warped along the plan's links."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import pixel_grid, resize, size_of
from multiview.carrying.carrier import Target
from multiview.carrying.motion.coat import Coat
from multiview.carrying.motion.footage import Footage
from multiview.carrying.motion.links import Link
from multiview.carrying.motion.plan import make_plan
from multiview.pictures.geometry import Box, extended, reframe
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box, matted

_RELIEF_SPAN = 3.0
"""In cells."""
_OUTLINE_MEMORY = 0.9
"""The say that a carried outline keeps from frame to frame."""


class MotionCarrier:
    def __init__(self, target: Target) -> None:
        self._target = target
        footage = Footage(target)
        self._cell, self._span = footage.cell, _RELIEF_SPAN * footage.cell
        self._chains, self._links = make_plan(footage, target)
        self._keys = set(self.plan())
        self._coats = coats = target.run.store.scratch()
        self._coat = lru_cache(maxsize=3)(lambda key: Coat.unpacked(coats.get(key)))
        self._started: dict[int, tuple[Coat, Matte]] = {}

    def plan(self) -> Sequence[int]:
        return [key for chain in self._chains for key in chain]

    def chains(self) -> list[list[int]]:
        """Parts of the plan that don't depend on each other."""
        return self._chains

    def mask(self, index: int) -> Mask:
        return self._target.masks[index]

    def start(self, index: int) -> Layer | None:
        links = self._links_of(index, "recalled", "parent")
        if not links:
            return None
        mask, subject = self.mask(index), self._target.subject
        box = edit_box(mask, subject)
        # Each key view resamples the one before, so only the sharpest filter keeps a long clip crisp.
        coat = self._warped(links[0], box, cv2.INTER_LANCZOS4)
        settled = self._at_pixels(links[0], links[0].trust, box)
        for link in links[1:]:
            trust = self._at_pixels(link, link.trust, box)
            settled = np.minimum(trust + settled, 1)
            coat = coat.mixed(self._warped(link, box, cv2.INTER_LANCZOS4), (trust + 1e-4) / (settled + 1e-4))
        self._started[index] = coat, settled
        source, region = self._target.views.crop(index, box), coat.region(mask[box.slices], subject.grow)
        # Unsettled pixels get a trace of alpha: they are still the best guess to start from.
        alpha = np.maximum(settled, np.float32(0.01))
        for link in self._links_of(index, "worn"):
            alpha = np.maximum(alpha, np.float32(0.4) * self._at_pixels(link, link.trust, box))
        return Layer(box, np.where(region[..., None], coat.paint_on(source, region, self._span), source), alpha)

    def settle(self, index: int, edit: ViewEdit) -> None:
        started = self._started.pop(index, None)
        if edit.layer is None:
            return
        target, box = self._target, edit.layer.box
        coat = Coat.of(edit, target.views.crop(index, box), self.mask(index)[box.slices], self._span)
        if started:
            # An editor may have nudged settled pixels, which would show as a pop.
            fresh, coat = coat, coat.mixed(*started)
            if edit.spared is not None:
                # Flow is poor on glass and spokes, and one view's outline of them may be wrong, so the two vote.
                since = min(abs(index - link.key) for link in self._links_of(index, "recalled", "parent"))
                coat = coat.sparing_like(started[0], 1).sparing_like(fresh, 1 - _OUTLINE_MEMORY**since)
        if self._only_part_is_painted(index):
            coat = replace(coat, reach=started[0].reach if started else np.zeros_like(coat.paint[..., :3]))
        self._coats.put(index, coat.packed())

    def carry(self, index: int) -> ViewEdit:
        mask, subject = self.mask(index), self._target.subject
        box = edit_box(mask, subject)
        coat = self._coat_of(index, box)
        if coat is None:
            return ViewEdit(None, mask)
        source, region = self._target.views.crop(index, box), coat.region(mask[box.slices], subject.grow)
        layer = matted(box, source, coat.colour(source, region, self._span), region, subject.feather)
        return ViewEdit(layer, reframe(region, box, Box(0, 0, *size_of(mask))))

    def _only_part_is_painted(self, index: int) -> bool:
        """Then a later key view may renew the paint, but must not spread it over the rest of the subject."""
        subject, painted = self._target.subject, self._target.painted
        if subject.reference or subject.edit_prompt or index in painted:
            return False
        return any(self._coat(key).is_partial for key in painted if key in self._coats)

    def _coat_of(self, index: int, box: Box) -> Coat | None:
        if index in self._keys:
            return self._coat(index) if index in self._coats else None
        links = self._links_of(index, "behind", "ahead")
        if not links:
            return None
        behind, ahead = links[0], links[-1]
        coat = self._warped(behind, box, cv2.INTER_CUBIC)
        if ahead is behind or (ahead.trust.max() <= 0.01 and coat.reach is None):
            return coat
        coming = self._warped(ahead, box, cv2.INTER_CUBIC)
        progress = (index - behind.key) / (ahead.key - behind.key)
        return coat.mixed(coming, self._at_pixels(ahead, ahead.trust, box)).sparing_like(coming, progress)

    def _links_of(self, index: int, *names: str) -> list[Link]:
        entry = self._links.get(index)
        return [link for name in names if (link := Link.unpacked(entry, name)) and link.key in self._coats]

    def _warped(self, link: Link, box: Box, method: int) -> Coat:
        """A key view's coat as a frame sees it, in that frame's light."""
        coat = self._coat(link.key)
        offset = np.subtract(box[:2], coat.box[:2], dtype=np.float32)
        places = self._at_pixels(link, link.shift * self._cell + offset, box) + pixel_grid(box.size)
        return coat.warped(box, places, self._at_pixels(link, link.gain, box), method)

    def _at_pixels(self, link: Link, cells: np.ndarray, box: Box) -> np.ndarray:
        pixels = link.box.times(self._cell)
        outer = pixels.union(box)
        return extended(resize(cells, pixels.size), pixels, outer)[box.within(outer).slices]
