"""The carrier of a tile in a scene: one chart of the subject's skin, from which every view reads."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import resize, scaled, size_of
from multiview.carrying.carrier import Target
from multiview.decals.sights import values_at
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box
from scenes.editing.carrying.body import Body
from scenes.editing.carrying.surface import photo_grid
from scenes.editing.carrying.unfolding import Chart, Unfolding

_GRID_POINTS = 16_000
"""A chart is smooth, so it is read on a grid of at most this many points."""


class Cloth:
    """The editor lays the tile in the chosen view alone, which fixes its size and its place."""

    def __init__(self, target: Target, body: Body) -> None:
        assert target.lighting
        self._target, self._body, self._skin = target, body, body.surface.skin
        self._angle, self._repeat = target.lighting.look.angle, np.array(size_of(target.lighting.tile.linear))
        self._key = target.anchor if body[target.anchor].any() else max(range(len(body)), key=lambda i: body[i].sum())
        self._chart: Chart | None = None
        """In repeats of the tile."""

    def plan(self) -> Sequence[int]:
        return [self._key]

    def mask(self, index: int) -> Mask:
        return self._body[index]

    def start(self, index: int) -> None:
        return None

    def settle(self, index: int, edit: ViewEdit) -> None:
        if edit.layer is None:
            return
        skin, surface, camera = self._skin, self._body.surface, self._body.surface.shots[index].camera
        photo, sure, detail = surface.find(index, skin.places[None].astype(np.float32))
        laid = values_at(edit.layer.colour, edit.layer.box, photo - np.float32(0.5))[0, :, :2]
        facing = np.einsum("nc,nc->n", skin.normals, camera.position - skin.places) > 0
        shown = (sure * detail * detail)[0] * facing + 1e-12
        middle = np.average(skin.places, axis=0, weights=shown)
        start = int((np.linalg.norm(skin.places - middle, axis=1) / shown).argmin())
        unfolding = Unfolding(skin, start, surface.up, -camera.axes[1])
        # Tile pixels for each unit of the scene, over the links that this view shows best.
        first, second, _ = skin.links()
        best = np.minimum(shown[first], shown[second]) >= 0.5 * np.minimum(shown[first], shown[second]).max(initial=0)
        lengths = [np.linalg.norm(each[second[best]] - each[first[best]], axis=1) for each in (laid, skin.places)]
        scale = max(lengths[0].sum(), 1e-6) / max(lengths[1].sum(), 1e-12)
        cos, sin = math.cos(math.radians(self._angle)), math.sin(math.radians(self._angle))
        to_repeats = scale * np.array([[cos, -sin], [sin, cos]]) / self._repeat[:, None]
        closed = unfolding.closed(np.linalg.inv(to_repeats))
        places = (closed.places - closed.places[start]) @ to_repeats.T + laid[start] / self._repeat
        self._chart = Chart(places, to_repeats @ closed.slopes)

    def carry(self, index: int) -> ViewEdit:
        mask = self.mask(index)
        if self._chart is None or not mask.any():
            return ViewEdit(None, mask)
        box = edit_box(mask, self._target.subject)
        region = mask[box.slices]
        chart = np.dstack([self._read(index, box, self._chart), np.zeros(region.shape, np.float32)])
        return ViewEdit(Layer(box, chart, region.astype(np.float32)), mask)

    def _read(self, index: int, box: Box, chart: Chart) -> np.ndarray:
        """Each pixel's place within one repeat. Places are blended as phases, which know nothing of a closed seam."""
        grid = scaled(box.size, min(1, math.sqrt(_GRID_POINTS / math.prod(box.size))))
        surface = self._body.surface
        points = surface.look(index, photo_grid(box, grid))[1].reshape(-1, 3)
        near, shares = self._skin.around(points, surface.shots[index].camera.position)
        told = chart.places[near] + np.einsum(
            "nkac,nkc->nka", chart.slopes[near], points[:, None] - self._skin.places[near]
        )
        phases = np.einsum("nk,nka->na", shares, np.exp(2j * np.pi * told)).astype(np.complex64)
        planes = phases.view(np.float32).reshape(*grid[::-1], 4)
        planes = resize(planes, box.size, cv2.INTER_CUBIC)
        return (np.arctan2(planes[..., 1::2], planes[..., ::2]) * (self._repeat / (2 * np.pi))).astype(np.float32)
