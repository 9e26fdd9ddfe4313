"""A decal's sights in a scene, over the surface that the Gaussians under it form."""

from collections.abc import Sequence

import numpy as np
import torch

from editors.base import Mask
from editors.pixels.filters import grow, ramp, resize
from multiview.decals.sights import Sight, Sights, Site, pixels_of
from multiview.pictures.geometry import Box, reframe
from multiview.running.run import Run
from scenes.capture.shots import Shot
from scenes.editing.carrying.surface import Surface
from scenes.editing.lifting import SEEN, lift_masks
from scenes.splats.gaussians import Splats

_AROUND = 0.25
"""How far past the paint, as a share of its size, the surface is taken, so that its rim lies outside the paint."""
_NODES = 9
"""A decal is stiff, and bridges small bumps."""
_SURE = 0.08, 0.25
"""How surely the key view must see a point. Gaussians are a fog, whose depth differs a little between views."""
_OWN = 0.3, 0.7
"""The share of a pixel that the surface must have; things in front take it away."""


class SceneSights:
    """Views are numbered as `shots` are."""

    def __init__(self, places: Sequence[Site], splats: Splats, shots: Sequence[Shot], run: Run) -> None:
        self._shots = shots

        def mask_of(index: int) -> Mask:
            whole = Box(0, 0, *shots[index].camera.size)
            mask = np.zeros(whole.size[::-1], bool)
            for place in places:
                if place.key == index:
                    region = reframe(resize(place.region, place.box.size), place.box, whole)
                    mask |= grow(region, 2 + _AROUND * np.sqrt(np.count_nonzero(region)))
            return mask

        self.lifted = lift_masks(splats, shots, mask_of, {place.key for place in places}, run)
        # A large Gaussian may lie mostly elsewhere, and still give the place its colour.
        self.members: torch.Tensor = self.lifted.members | (self.lifted.weights > SEEN)
        self.surface = Surface(splats, self.members, shots, run, _NODES)
        self.surface.fuse()

    def follow(self, place: Site, _: range) -> Sights:
        return lambda index: self._sight(place, index)

    def _sight(self, place: Site, index: int) -> Sight | None:
        share = self.surface.share(index)
        box = Box.around(share > _OWN[0])
        if box.is_empty:
            return None
        box = box.padded(2).clipped(self._shots[index].camera.size)
        pixels = pixels_of(box, box.size)
        if index == place.key:
            return Sight(box, pixels, np.ones(box.size[::-1], np.float32))
        photo, sure, _ = self.surface.find(place.key, self.surface.look(index, pixels + 0.5)[1])
        return Sight(box, photo - 0.5, ramp(sure, *_SURE) * ramp(share[box.slices], *_OWN))
