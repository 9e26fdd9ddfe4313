"""The carrier of clips and scenes: key views' edits, warped and blended as a correspondence says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import size_of
from multiview.carrying.carrier import Target
from multiview.carrying.coat import Coat
from multiview.carrying.correspondence import Correspondence, Relation, Seen
from multiview.editing import pack_edit, unpack_edit
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, Start, ViewEdit
from multiview.pictures.matting import edit_box


class KeyViewCarrier[C: Correspondence]:
    def __init__(self, target: Target, correspondence: C) -> None:
        self._target, self.correspondence, self._span = target, correspondence, correspondence.relief_span
        self._edits, coats = target.run.store.scratch(), target.run.store.scratch()
        self._coats = coats
        self._coat = lru_cache(correspondence.keys_at_hand)(lambda key: Coat.unpacked(coats.get(key)))
        self._started: dict[int, tuple[Coat, Matte]] = {}

    def plan(self) -> Sequence[int]:
        return self.correspondence.plan()

    def mask(self, index: int) -> Mask:
        return self.correspondence.mask(index)

    def start(self, index: int) -> Start | None:
        mask, subject = self.mask(index), self._target.subject
        box = edit_box(mask, subject)
        if not mask.any() or (inherited := self.correspondence.inherited(index, box)) is None:
            return None
        # Each key view resamples the one before, so only the sharpest filter keeps the last one crisp.
        coat = self._gathered(inherited, box, cv2.INTER_LANCZOS4)
        self._started[index] = coat, inherited.settled
        picture = coat.paint
        if not self._target.is_paint:
            source, region = self._target.views.crop(index, box), coat.region(mask[box.slices], subject.grow)
            picture = np.where(region[..., None], coat.paint_on(source, region, self._span), source)
        settled = inherited.settled > 0.5
        worn = inherited.worn & ~settled & bool(self._target.mends)
        return Start(box, picture, inherited.shown, settled, worn, inherited.extent)

    def settle(self, index: int, edit: ViewEdit) -> None:
        target, started = self._target, self._started.pop(index, None)
        if self.correspondence.stands_alone(index):
            self._edits.put(index, pack_edit(edit))
        if edit.layer is None or (target.run.settings.every_view and index in self._edits):
            return
        box = edit.layer.box
        tracked = self.mask(index)[box.slices]
        if target.is_paint:
            coat = Coat.of_paint(edit, tracked)
        else:
            coat = Coat.of_picture(edit, target.views.crop(index, box), tracked, self._span)
        if started and index not in target.painted:
            # An editor may have nudged settled pixels, which would show as a pop.
            coat = coat.mixed(*started)
        if self._only_part_is_painted(index):
            coat = replace(coat, reach=started[0].reach if started else np.zeros_like(coat.paint[..., :3]))
        self._coats.put(index, coat.packed())
        self.correspondence.admit(index, box, edit.mask[box.slices])

    def carry(self, index: int) -> ViewEdit:
        if self.correspondence.stands_alone(index):
            return unpack_edit(self._edits.get(index))
        target, mask = self._target, self.mask(index)
        box = edit_box(mask, target.subject)
        if not mask.any() or (seen := self.correspondence.seen(index, box)) is None:
            return ViewEdit(None, mask)
        coat = self._gathered(seen, box, cv2.INTER_CUBIC)
        region = coat.region(mask[box.slices], target.subject.grow) & (mask[box.slices] | seen.shown)
        colour = coat.paint if target.is_paint else coat.colour(target.views.crop(index, box), region, self._span)
        return ViewEdit(Layer(box, colour, region.astype(np.float32)), reframe(region, box, Box(0, 0, *size_of(mask))))

    def _only_part_is_painted(self, index: int) -> bool:
        """Then a later key view may renew the paint, but must not spread it over the rest of the subject."""
        subject, painted = self._target.subject, self._target.painted
        if subject.reference or subject.edit_prompt or subject.start_from or index in painted:
            return False
        return any(self._coat(key).is_partial for key in painted if key in self._coats)

    def _gathered(self, seen: Seen, box: Box, method: int) -> Coat:
        coats = [self._warped(relation, method) for relation in seen.relations]
        if len(coats) == 1 and coats[0].box == box:
            return coats[0]
        return Coat.blend(box, coats, [relation.trust for relation in seen.relations])

    def _warped(self, relation: Relation, method: int) -> Coat:
        coat = self._coat(relation.key)
        coat = coat.warped(relation.box, cv2.subtract(relation.places, (*coat.box[:2], 0, 0)), method)
        return coat if relation.gain is None else coat.brightened(relation.gain)
