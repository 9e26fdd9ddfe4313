"""The carriers of a scene, and its correspondence: views meet on the surface that its Gaussians form."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import blur, depth, grow, masked_blur, ramp, resize, scaled
from multiview.carrying.carrier import Carrier, Target
from multiview.carrying.correspondence import Inherited, Relation, Seen
from multiview.carrying.key_views import KeyViewCarrier
from multiview.carrying.one_colour import OneColour
from multiview.pictures.geometry import Box
from multiview.subjects.selection import fitted, hints_by_view, painted_region
from scenes.capture.lens import stretched, values_at
from scenes.capture.shots import Shot
from scenes.editing.carrying.body import ENOUGH_DETAIL, MAX_KEY_VIEWS, Body
from scenes.editing.carrying.cloth import Cloth
from scenes.editing.carrying.material import judge_all_round
from scenes.editing.carrying.surface import photo_grid
from scenes.splats.gaussians import Splats
from scenes.splats.paths import differences

_LONGEST_STEP = 0.35
"""In rough radians: 15 degrees round the subject. At twice that, a tracker misses sides that come into view."""
_SOURCES = 10
"""How many of the nearest key views a view draws on."""
_GRID_POINTS = 50_000
"""Correspondences are smooth, so they are found on a grid of at most this many points."""


class OverSurface:
    """Views are numbered as the target's are."""

    relief_span = 0.0
    keys_at_hand = MAX_KEY_VIEWS

    def __init__(self, target: Target, body: Body) -> None:
        self._target, subject, run = target, target.subject, target.run
        self._body, self.surface = body, body.surface
        self._starts = run.files.matching(subject.start_from, target.views) if subject.start_from else None
        # Another tool's views show what it added from every side, so none of them is passed over.
        self._every_view = run.settings.every_view or self._starts is not None
        self._apart = differences([shot.camera for shot in body.surface.shots])
        self._shelf = shelf = run.store.scratch()
        self._admitted: dict[int, Box] = {}
        self._fresh: dict[int, np.ndarray] = {}
        self._reliance = lru_cache(MAX_KEY_VIEWS)(lambda key: shelf.get(key)["reliance"])
        self._plan = self._choose_keys()

    def plan(self) -> Sequence[int]:
        return self._plan

    def _choose_keys(self) -> list[int]:
        target, count = self._target, len(self._target.views)
        keys = list(dict.fromkeys([*target.painted, target.anchor]))
        if self._every_view:
            return keys + sorted(set(range(count)) - set(keys), key=lambda index: abs(index - target.anchor))
        return self._body.covering(keys, target.anchor)

    def mask(self, index: int) -> Mask:
        return self._body[index]

    def inherited(self, key: int, box: Box) -> Inherited | None:
        if not self._admitted:
            return None
        mask, (relations, served) = self.mask(key)[box.slices], self._related(key, box)
        # An editor continues a pattern well into one broad region, and badly into scattered specks.
        served = masked_blur(np.minimum(served, 1), mask, np.sqrt(mask.sum()) / 25)
        sure = ramp(served, ENOUGH_DETAIL - 0.25, ENOUGH_DETAIL + 0.25) * mask
        if self._starts:
            views, path = self._target.views, self._starts[key]
            theirs = fitted(self._target.run.files.picture(path, views)[0], views.size(key), path)[box.slices]
            sure *= ~grow(painted_region(views.crop(key, box), theirs), 2)
        settled = ramp(sure, 0.4, 0.6)
        self._fresh = {key: 1 - settled}
        first = next(iter(self._admitted))
        extent = math.sqrt(self.mask(first).sum()) * self.surface.zoom(key) / self.surface.zoom(first)
        return Inherited(relations, sure > 0, settled, sure > 0.2, extent)

    def admit(self, key: int, box: Box, edited: Mask) -> None:
        mask = self.mask(key)[box.slices]
        # Pixels on the outline are mixed with what lay behind the subject in this view.
        inward = ramp(depth(mask | edited), 0, 4 + np.sqrt(mask.sum()) / 40)
        reliance = np.maximum(inward, np.float32(0.3) * (mask | edited))
        if key in self._target.painted:
            reliance *= 2
        elif key in self._fresh:
            # What this view was handed is a resampled copy: the view that it came from is sharper.
            reliance *= 0.4 + 0.6 * blur(self._fresh[key], 2)
        self._shelf.put(key, {"reliance": reliance})
        self._admitted[key] = box

    def stands_alone(self, index: int) -> bool:
        return self._every_view or index in self._target.painted

    def seen(self, index: int, box: Box) -> Seen | None:
        if not self._admitted:
            return None
        relations, served = self._related(index, box)
        return Seen(relations, served > 0.1)

    def _related(self, index: int, box: Box) -> tuple[list[Relation], Matte]:
        """The key views, and the detail that the best of them offers over this view's own.

        Trust belongs to points of the surface, so all views blend alike.
        """
        grid = scaled(box.size, min(1, math.sqrt(_GRID_POINTS / math.prod(box.size))))
        own, points = self.surface.look(index, photo_grid(box, grid))
        keys = sorted(self._admitted, key=self._apart[index].__getitem__)[: 3 if self._every_view else _SOURCES]
        places, merits, served = [], [], np.zeros_like(own.depth)
        for key in keys:
            photo, sure, detail = self.surface.find(key, points)
            places.append(photo - np.float32(0.5))
            reliance = values_at(self._reliance(key), stretched(photo, (1, 1), np.negative(self._admitted[key][:2])))
            offered = sure * detail / own.detail
            served = np.maximum(served, offered * (reliance > 0.05))
            merits.append(blur((offered + 1e-3) * (reliance + 1e-2), 1.0))
        # A high power all but picks the best view: averaging views that disagree slightly would blur.
        weights = np.square(np.square(np.square(merits / np.max(merits, axis=0))))
        weights *= weights > 0.02
        weights /= weights.sum(axis=0)
        relations = []
        for key, place, weight in zip(keys, places, weights, strict=True):
            trust = resize(weight, box.size)
            if not (part := Box.around(trust > 0)).is_empty:
                in_view = Box(part.x0 + box.x0, part.y0 + box.y0, part.x1 + box.x0, part.y1 + box.y0)
                relations.append(Relation(key, in_view, resize(place, box.size)[part.slices], trust[part.slices]))
        return relations, resize(served, box.size)


class Carriers:
    """Makes one subject's carrier. `shots` are in the order of its views."""

    def __init__(self, splats: Splats, shots: Sequence[Shot]) -> None:
        self._splats, self._shots = splats, shots
        self.body: Body
        self.keys: Sequence[int] = ()
        """Views that between them show all of the subject."""

    def spaced(self) -> list[int]:
        """Views along the path that are as far apart as a tracker can safely step."""
        apart, chosen = differences([shot.camera for shot in self._shots]), [0]
        for index in range(1, len(apart)):
            if index == len(apart) - 1 or apart[chosen[-1], index + 1] > _LONGEST_STEP:
                chosen.append(index)
        return chosen

    def __call__(self, target: Target) -> Carrier:
        if self.keys:
            # Asked again, it is to carry coordinates.
            return KeyViewCarrier(target, OverSurface(target, self.body))
        pointed_out = {target.anchor, *hints_by_view(target.views, target.subject)}
        self.body = body = Body(self._splats, self._shots, target.masks, pointed_out, target.run)
        over, lighting = OverSurface(target, body), target.lighting
        self.keys = over.plan()
        if lighting:
            with target.run.stage("material"):
                judge_all_round(lighting, target, body, self._splats)
        if target.colour is not None:
            return OneColour(replace(target, masks=body), target.colour)
        body.surface.fuse()
        if lighting and lighting.look.transfer == "tile" and not lighting.look.is_planar and len(body.surface.points):
            lighting.has_own_folds = True
            return Cloth(target, body)
        return KeyViewCarrier(target, over)
