"""Carrying an edit between the views of a scene, over the surface that its Gaussians form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import blur, depth, fill, grow, masked_blur, ramp, resize, scaled
from multiview.carrying.carrier import Target
from multiview.editing import pack_edit, unpack_edit
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box, matted
from multiview.subjects.selection import fitted, hints_by_view, painted_region
from scenes.capture.lens import pixel_centres, stretched, values_at
from scenes.capture.shots import Shot
from scenes.editing.lifting import lift_masks
from scenes.editing.surface import Surface
from scenes.splats.gaussians import Splats
from scenes.splats.paths import differences

MAX_KEY_VIEWS = 16
_WORTH_A_KEY = 0.007
"""The share of the surface that a view must add."""
_ENOUGH_DETAIL = 0.55
"""A key view serves another if it samples the surface at least this finely, compared with it."""
_LIKE_TILT = math.radians(15)
_SOURCES = 10
"""How many of the nearest key views a view draws on."""
_GRID_POINTS = 50_000
"""Correspondences are smooth, so they are found on a grid of at most this many points."""


@dataclass(frozen=True)
class _Key:
    """A key view's edit, continued past its outline so that it can be sampled anywhere."""

    box: Box
    colour: np.ndarray
    notes: np.ndarray
    """Per pixel: how far to rely on it; whether it was edited; whether the edit added it to the subject."""


@dataclass(frozen=True)
class _Carried:
    colour: np.ndarray
    edited: np.ndarray
    added: np.ndarray
    served: np.ndarray
    """The detail that the best key view offers, over this view's own."""


class SplatCarrier:
    """Views are numbered as the target's are, and `shots` are in that order."""

    def __init__(self, target: Target, splats: Splats, shots: Sequence[Shot]) -> None:
        self._target, self.subject, run = target, target.subject, target.run
        self._pointed_out = {target.anchor, *hints_by_view(target.views, target.subject)}
        self.lifted = lift_masks(splats, shots, target.masks.__getitem__, self._pointed_out, run)
        self.surface = Surface(splats, self.lifted.members, shots, run)
        self._starts = run.files.matching(self.subject.start_from, target.views) if self.subject.start_from else None
        # Another tool's views show what it added from every side, so none of them is passed over.
        self._every_view = run.settings.every_view or self._starts is not None
        self._apart = differences([shot.camera for shot in shots])
        self._shelf = shelf = run.store.scratch()
        self._settled: list[int] = []
        self._fresh: dict[int, np.ndarray] = {}
        self._key = lru_cache(MAX_KEY_VIEWS)(lambda index: _stored_key(shelf.get(f"key-{index}")))
        self._plan = self._choose_keys()

    def plan(self) -> Sequence[int]:
        return self._plan

    def _choose_keys(self) -> list[int]:
        """Greedy set cover: the next key view is the one that shows the most of what none has shown well."""
        target, count = self._target, len(self._target.views)
        keys = list(dict.fromkeys([*target.painted, target.anchor]))
        if self._every_view:
            return keys + sorted(set(range(count)) - set(keys), key=lambda index: abs(index - target.anchor))
        if not len(self.surface.points):
            return keys
        found = (self.surface.find(index, self.surface.points[None]) for index in range(count))
        detail = np.array([(detail * (sure > 0.5))[0] for _, sure, detail in found])
        usual = (detail**2).sum(axis=0) / np.maximum(detail.sum(axis=0), 1e-9)
        cover = ramp(detail / np.maximum(usual, 1e-9), _ENOUGH_DETAIL - 0.2, _ENOUGH_DETAIL + 0.4)
        # An editor finds parts more easily in a view of much of the subject than in a close-up.
        wholeness = (cover.sum(axis=1) / max(cover.sum(axis=1).max(), 1e-9)) ** 0.5
        # Editors place parts by the reference, so views from the height that the user chose agree best with theirs.
        axes = np.array([shot.camera.axes for shot in self.surface.shots])
        down = axes[:, 1].mean(axis=0)
        tilts = np.arcsin(np.clip(axes[:, 2] @ down / max(np.linalg.norm(down), 1e-6), -1, 1))
        fitness = wholeness / (1 + ((tilts - tilts[target.anchor]) / _LIKE_TILT) ** 2)
        while len(keys) < MAX_KEY_VIEWS:
            gains = np.maximum(cover - cover[keys].max(axis=0), 0).mean(axis=1)
            if gains.max() < _WORTH_A_KEY:
                break
            keys.append(int((gains * (gains >= _WORTH_A_KEY) * fitness).argmax()))
        return keys

    def mask(self, index: int) -> Mask:
        """The Gaussians decide what is the subject; the view's own mask, which is sharper, places the edge."""
        own = self._target.masks[index]
        if index in self._pointed_out or own.all():
            return own
        share = self.surface.share(index)
        if index in self.lifted.doubted or not own.any():
            return share > 0.5
        return (share > 0.9) | (own & (share > 0.1))

    def start(self, index: int) -> Layer | None:
        mask = self.mask(index)
        if not self._settled or not mask.any():
            return None
        box = edit_box(mask, self.subject)
        carried = self._gather(index, box)
        # An editor continues a pattern well into one broad region, and badly into scattered specks.
        served = masked_blur(np.minimum(carried.served, 1), mask[box.slices], np.sqrt(mask.sum()) / 25)
        alpha = ramp(served, _ENOUGH_DETAIL - 0.25, _ENOUGH_DETAIL + 0.25)
        alpha *= mask[box.slices] & (carried.edited > 0.5)
        if self._starts:
            views, path = self._target.views, self._starts[index]
            theirs = fitted(self._target.run.files.picture(path, views)[0], views.size(index), path)[box.slices]
            alpha *= ~grow(painted_region(views.crop(index, box), theirs), 2)
        self._fresh = {index: 1 - ramp(alpha, 0.4, 0.6)}
        return Layer(box, carried.colour, alpha)

    def settle(self, index: int, edit: ViewEdit) -> None:
        self._shelf.put(index, pack_edit(edit))
        if edit.layer is None or self._target.run.settings.every_view:
            return
        box = edit.layer.box
        mask, edited = self.mask(index)[box.slices], edit.mask[box.slices]
        # Pixels on the outline are mixed with what lay behind the subject in this view.
        inward = depth(mask | edited)
        colour = fill(edit.layer.colour, np.maximum(depth(edited) > 2 + self.subject.feather, 0.1 * edited))
        reliance = np.maximum(ramp(inward, 0, 4 + np.sqrt(mask.sum()) / 40), np.float32(0.3) * (mask | edited))
        if index in self._target.painted:
            reliance *= 2
        elif index in self._fresh and self._fresh[index].shape == mask.shape:
            # What this view was handed is a resampled copy: the view that it came from is sharper.
            reliance *= 0.4 + 0.6 * blur(self._fresh[index], 2)
        painted = edited.astype(np.float32) * (1 if edit.spared is None else 1 - edit.spared)
        notes = cv2.merge([reliance, fill(painted, mask), (edited & ~mask).astype(np.float32)])
        self._shelf.put(f"key-{index}", {"box": np.array(box), "colour": colour, "notes": notes})
        self._settled.append(index)

    def carry(self, index: int) -> ViewEdit:
        if self._every_view or index in self._target.painted:
            return unpack_edit(self._shelf.get(index))
        mask = self.mask(index)
        if not self._settled or not mask.any():
            return ViewEdit(None, mask)
        box, whole = edit_box(mask, self.subject), Box(0, 0, *self._target.views.size(index))
        carried = self._gather(index, box)
        region = mask[box.slices] & (carried.edited > 0.5)
        if self.subject.grow:
            region |= grow(mask[box.slices], self.subject.grow) & (carried.added > 0.5) & (carried.served > 0.1)
        layer = matted(box, self._target.views.crop(index, box), carried.colour, region, self.subject.feather)
        return ViewEdit(layer, reframe(region, box, whole))

    def _gather(self, index: int, box: Box) -> _Carried:
        """The key views, seen from another. Weights belong to points of the surface, so all views blend alike."""
        grid = scaled(box.size, min(1, math.sqrt(_GRID_POINTS / math.prod(box.size))))
        zoom = np.divide(box.size, grid)
        own, points = self.surface.look(index, stretched(pixel_centres(Box(0, 0, *grid)), zoom, box[:2]))
        sources = sorted(self._settled, key=self._apart[index].__getitem__)[: 3 if self._every_view else _SOURCES]
        places, merits, notes, served = [], [], [], np.zeros_like(own.depth)
        for source in sources:
            key, (photo, sure, detail) = self._key(source), self.surface.find(source, points)
            places.append(stretched(photo, (1, 1), np.negative(key.box[:2])))
            reliance, *rest = cv2.split(values_at(key.notes, places[-1]))
            offered = sure * detail / own.detail
            served = np.maximum(served, offered * (reliance > 0.05))
            merits.append(blur((offered + 1e-3) * (reliance + 1e-2), 1.0))
            notes.append(rest)
        # A high power all but picks the best view: averaging views that disagree slightly would blur.
        weights = np.square(np.square(np.square(merits / np.max(merits, axis=0))))
        weights *= weights > 0.02
        weights /= weights.sum(axis=0)
        colour = np.zeros((*box.size[::-1], 3), np.float32)
        for source, place, weight in zip(sources, places, weights, strict=True):
            weight = resize(weight, box.size)
            if not (part := Box.around(weight > 0)).is_empty:
                seen = values_at(self._key(source).colour, resize(place, box.size)[part.slices], cv2.INTER_CUBIC)
                colour[part.slices] += seen * cv2.merge([weight[part.slices]] * 3)
        edited, added = (resize(each, box.size) for each in np.einsum("kyx,kcyx->cyx", weights, np.array(notes)))
        return _Carried(colour.clip(0, 1), edited, added, resize(served, box.size))


def _stored_key(arrays: dict[str, np.ndarray]) -> _Key:
    return _Key(Box(*arrays["box"].tolist()), arrays["colour"], arrays["notes"])
