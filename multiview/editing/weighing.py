"""Feature Gradual Sampling's weights, which favour the references that look like a view and so change as it does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from editors.base import Mask, Picture, Reference
from editors.pixels.filters import resize
from multiview import models
from multiview.pictures.geometry import Box
from multiview.running.run import Run

_TEMPERATURE = 0.1
"""How much lower a reference's DINOv2 cosine with a view must be for its weight to fall by e."""


class Weigher:
    def __init__(self, references: Sequence[Reference], run: Run) -> None:
        self._references, self._run = references, run

    def weights(self, source: Picture, mask: Mask) -> tuple[float, ...] | None:
        if len(self._references) < 2 or not self._run.settings.weigh_references:
            return None
        own = self._pose(source, mask)
        likeness = np.array([own @ pose for pose in self._poses])
        weights = np.exp((likeness - likeness.max()) / _TEMPERATURE)
        return tuple((weights / weights.sum()).tolist())

    @cached_property
    def _poses(self) -> list[np.ndarray]:
        return [self._pose(each.picture, each.mask) for each in self._references]

    def _pose(self, picture: Picture, mask: Mask) -> np.ndarray:
        """Which parts are where: a coarse grid of tokens, less what all of the subject shares."""
        box = Box.around(mask)
        tokens = resize(models.dino(self._run).tokens(picture[box.slices], 256), (4, 4))
        cover = resize(mask[box.slices].astype(np.float32), (4, 4))[..., None]
        pose = (cover * (tokens - 0.5 * (cover * tokens).sum((0, 1)) / cover.sum())).ravel()
        return pose / np.linalg.norm(pose)
