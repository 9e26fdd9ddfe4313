"""A reference made ready to paint with."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Picture, Reference, Sample
from editors.networks.dino import Dino
from editors.patch.parts import Described
from editors.pixels.filters import luminance, masked_blur

_PART_GUIDES = 12
"""Principal components of the references' tokens that steer the synthesis."""
_FINISH_WEIGHTS = np.array([1.0, 0.6, 0.6, 1.8], np.float32)
_TO_OPPONENT = np.array([[0.3, 0.59, 0.11], [1.0, -1.0, 0.0], [0.5, 0.5, -1.0]], np.float32)


@dataclass(frozen=True)
class Swatch:
    """Arrays of rows have one for each token on the reference's subject."""

    described: Described
    paint: Picture
    mask: Mask
    guides: np.ndarray
    """Rows: which part it is, its colour and how busy it is."""
    finish: np.ndarray
    """Rows: see `finish_of`."""
    rarity: np.ndarray
    """Rows: 0 for a common finish, near 1 for an eye or a tongue."""
    mirrored: bool


def finish_of(described: Described, picture: Picture) -> np.ndarray:
    """For each token on a subject: brightness, two opponent colours, and the contrast of its pattern."""
    grey = luminance(picture)
    pattern = np.abs(grey - masked_blur(grey, described.mask, described.extent / 40))
    return described.at_tokens(np.dstack([cv2.transform(picture, _TO_OPPONENT), 2 * pattern]))


def make_swatches(references: Sequence[Reference], samples: Sequence[Sample], dino: Dino, tokens: int) -> list[Swatch]:
    """Each reference, followed by its mirror image."""
    sides = [
        [np.ascontiguousarray(plane[:, ::step]) for plane in (each.picture, each.mask, sample.paint, sample.mask)]
        for each, sample in zip(references, samples, strict=True)
        for step in (1, -1)
    ]
    described = [Described.of(picture, mask, dino, tokens).without(~usable) for picture, mask, _, usable in sides]
    return [
        _swatch(described[number], *sides[number][2:], parts=parts, mirrored=number % 2 == 1)
        for number, parts in enumerate(_part_guides(described))
    ]


def _swatch(described: Described, paint: Picture, mask: Mask, *, parts: np.ndarray, mirrored: bool) -> Swatch:
    finish = finish_of(described, paint)
    contrast = np.sqrt(paint[mask].var(0).sum() + 0.01)
    alike = np.exp(-((finish[:, None] - finish) ** 2).sum(-1) / (2 * 0.12**2))
    commonness = alike.mean(1)
    rarity = np.clip(1 - commonness / (0.4 * commonness.max()), 0, 1)
    guides = np.hstack([parts, finish * _FINISH_WEIGHTS / contrast, 0.7 * rarity[:, None]]).astype(np.float32)
    return Swatch(described, paint, mask, guides, finish, rarity, mirrored)


def _part_guides(references: Sequence[Described]) -> list[np.ndarray]:
    """A few numbers for each token that say which part it is; their total variance is 1."""
    tokens = [each.tokens[each.inside] - each.tokens[each.inside].mean(0) for each in references]
    joined = np.vstack(tokens)
    axes = np.linalg.eigh(joined.T @ joined)[1][:, -_PART_GUIDES:]
    spread = np.sqrt(((joined @ axes) ** 2).sum(1).mean()) + 1e-6
    return [each @ axes / spread for each in tokens]
