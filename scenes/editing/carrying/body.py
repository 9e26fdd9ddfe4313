"""A thing that was tracked through a scene's views, as its Gaussians have it."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

import numpy as np

from editors.base import Mask
from editors.pixels.filters import ramp
from multiview.pictures.views import Masks
from multiview.running.run import Run
from scenes.capture.shots import Shot
from scenes.editing.carrying.surface import Surface
from scenes.editing.lifting import lift_masks
from scenes.splats.gaussians import Splats

MAX_KEY_VIEWS = 16
ENOUGH_DETAIL = 0.55
"""A key view serves another if it samples the surface at least this finely, compared with it."""
_WORTH_A_KEY = 0.007
"""The share of the surface that a view must add."""
_LIKE_TILT = math.radians(15)


class Body:
    """Its masks, on which all views agree. Views are numbered as `shots` are."""

    def __init__(
        self, splats: Splats, shots: Sequence[Shot], tracked: Masks, pointed_out: Collection[int], run: Run
    ) -> None:
        self._tracked, self._pointed_out = tracked, pointed_out
        self.lifted = lift_masks(splats, shots, tracked.__getitem__, pointed_out, run)
        self.surface = Surface(splats, self.lifted.members, shots, run)
        self.key = self.lifted.key
        self._mask = lru_cache(2)(self._agreed)

    def __len__(self) -> int:
        return len(self._tracked)

    def __getitem__(self, index: int, /) -> Mask:
        return self._mask(index)

    def _agreed(self, index: int) -> Mask:
        """The Gaussians decide what is the thing; the view's own mask, which is sharper, places the edge."""
        own = self._tracked[index]
        if index in self._pointed_out or own.all():
            return own
        share = self.surface.share(index)
        if index in self.lifted.doubted or not own.any():
            return share > 0.5
        return (share > 0.9) | (own & (share > 0.1))

    def covering(self, first: Sequence[int], anchor: int) -> list[int]:
        """Greedy set cover: after `first`, the next view is the one that shows the most of what none has shown well."""
        keys = list(first)
        if not len(self.surface.points):
            return keys
        cover = self._cover
        # An editor finds parts more easily in a view of much of the subject than in a close-up.
        wholeness = (cover.sum(axis=1) / max(cover.sum(axis=1).max(), 1e-9)) ** 0.5
        # Editors place parts by the reference, so views from the height that the user chose agree best with theirs.
        sights = np.array([shot.camera.axes[2] for shot in self.surface.shots])
        tilts = np.arcsin(np.clip(sights @ self.surface.up, -1, 1))
        fitness = wholeness / (1 + ((tilts - tilts[anchor]) / _LIKE_TILT) ** 2)
        while len(keys) < MAX_KEY_VIEWS:
            gains = np.maximum(cover - cover[keys].max(axis=0), 0).mean(axis=1)
            if gains.max() < _WORTH_A_KEY:
                break
            keys.append(int((gains * (gains >= _WORTH_A_KEY) * fitness).argmax()))
        return keys

    @cached_property
    def _cover(self) -> np.ndarray:
        """How well each view shows each point of the surface."""
        found = (self.surface.find(index, self.surface.points[None]) for index in range(len(self)))
        detail = np.array([(detail * (sure > 0.5))[0] for _, sure, detail in found])
        usual = (detail**2).sum(axis=0) / np.maximum(detail.sum(axis=0), 1e-9)
        return ramp(detail / np.maximum(usual, 1e-9), ENOUGH_DETAIL - 0.2, ENOUGH_DETAIL + 0.4)
