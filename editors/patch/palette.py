"""A reference made ready to paint with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from editors.base import Mask, Picture, Reference
from editors.networks.dino import Dino
from editors.patch.anatomy.fittings import find_fittings
from editors.patch.light import busyness, core, shading, white_level
from editors.patch.parts import Described
from editors.patch.pieces.wrapping import Cylinder
from editors.patch.settings import PatchSettings
from editors.pixels.filters import blur, fill, grow, luminance, masked_blur

_PART_GUIDES = 12
"""Principal components of the references' tokens that steer the synthesis."""
_FINISH_WEIGHTS = np.array([1.0, 0.6, 0.6, 1.8], np.float32)
_OWN_LIGHT_REMOVED = 0.4
"""Only a part: much of what looks like broad light on a reference is a pale belly or a dark back."""
_TO_OPPONENT = np.array([[0.3, 0.59, 0.11], [1.0, -1.0, 0.0], [0.5, 0.5, -1.0]], np.float32)


@dataclass(frozen=True)
class Swatch:
    """Arrays of rows have one for each token on the reference's subject."""

    described: Described
    paint: Picture
    """Without part of its own light, and continued past its outline."""
    mask: Mask
    guides: np.ndarray
    """Rows: which part it is, its colour and how busy it is."""
    finish: np.ndarray
    """Rows: see `finish_of`."""
    rarity: np.ndarray
    """Rows: 0 for a common finish, near 1 for an eye or a tongue."""
    is_vehicle: bool
    """Then it is the panels alone."""
    mirrored: bool

    @property
    def is_scenery(self) -> bool:
        """Whether it has no outline, but runs from one side of its photo to the other."""
        return bool(self.described.mask[self.described.box[0]].all())

    @cached_property
    def cylinder(self) -> Cylinder | None:
        return Cylinder.of(self.described.mask)

    @cached_property
    def white(self) -> float:
        return white_level(self.described.picture)

    @cached_property
    def brightest(self) -> float:
        return float(np.quantile(self.paint[self.mask].max(-1), 0.97))

    @cached_property
    def busyness(self) -> float:
        return busyness(self.described.picture, self.mask)


def finish_of(described: Described, picture: Picture) -> np.ndarray:
    """For each token on a subject: brightness, two opponent colours, and the contrast of its pattern."""
    grey = luminance(picture)
    pattern = np.abs(grey - masked_blur(grey, described.mask, described.extent / 40))
    return described.at_tokens(np.dstack([cv2.transform(picture, _TO_OPPONENT), 2 * pattern]))


def make_swatches(references: Sequence[Reference], dino: Dino, settings: PatchSettings) -> list[Swatch]:
    """Each reference, followed by its mirror image."""
    described, paints, masks, are_vehicles = [], [], [], []
    for reference in references:
        upright, mirrored = (
            Described.of(reference.picture[:, ::step].copy(), reference.mask[:, ::step].copy(), dino, settings.tokens)
            for step in (1, -1)
        )
        fittings = find_fittings(upright, dino) if settings.keep_parts else None
        are_vehicles.append(fittings is not None)
        if fittings is not None:
            unwanted = grow(fittings > 0.2, upright.extent / 40)
            upright, mirrored = upright.without(unwanted), mirrored.without(unwanted[:, ::-1])
        mask = core(upright.mask, max(1.5, upright.extent / 120))
        light = blur(shading(reference.picture, mask)[0], upright.extent / 30)
        paint = fill(reference.picture * np.exp(-_OWN_LIGHT_REMOVED * light)[..., None], mask)
        described += [upright, mirrored]
        paints += [paint, paint[:, ::-1].copy()]
        masks += [mask, mask[:, ::-1].copy()]
    return [
        _swatch(*each, is_vehicle=are_vehicles[number // 2], mirrored=number % 2 == 1)
        for number, each in enumerate(zip(described, paints, masks, _part_guides(described), strict=True))
    ]


def _swatch(
    described: Described, paint: Picture, mask: Mask, parts: np.ndarray, is_vehicle: bool, mirrored: bool
) -> Swatch:
    finish = finish_of(described, paint)
    contrast = np.sqrt(paint[mask].var(0).sum() + 0.01)
    alike = np.exp(-((finish[:, None] - finish) ** 2).sum(-1) / (2 * 0.12**2))
    commonness = alike.mean(1)
    rarity = np.clip(1 - commonness / (0.4 * commonness.max()), 0, 1)
    guides = np.hstack([parts, finish * _FINISH_WEIGHTS / contrast, 0.7 * rarity[:, None]]).astype(np.float32)
    return Swatch(described, paint, mask, guides, finish, rarity, is_vehicle, mirrored)


def _part_guides(references: Sequence[Described]) -> list[np.ndarray]:
    """A few numbers for each token that say which part it is; their total variance is 1."""
    tokens = [each.tokens[each.inside] - each.tokens[each.inside].mean(0) for each in references]
    joined = np.vstack(tokens)
    axes = np.linalg.eigh(joined.T @ joined)[1][:, -_PART_GUIDES:]
    spread = np.sqrt(((joined @ axes) ** 2).sum(1).mean()) + 1e-6
    return [each @ axes / spread for each in tokens]
