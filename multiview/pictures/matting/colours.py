"""What a pixel's colour says of the subject's share in it: I = aF + (1 - a)B.

F and B are local Gaussians, as in Bayesian matting (Chuang et al., 2001).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from editors.pixels.filters import ramp
from multiview.pictures.matting.band import Pixels, dot
from multiview.pictures.matting.sides import Side, squared

_NOISE = 0.007
"""Of a channel, in a compressed picture."""
_SHADING = 0.12, 0.05
"""How much brighter or darker the subject and the background may be at the edge than where they were sampled."""
_DRIFT = 0.05
"""How much their colours may differ there besides. Less contrast than a few times this says nothing."""
_CROWDED = 3.0
"""What the variance of a background's hue counts for. Many things are no one Gaussian, and one may be a look-alike."""
_ROUNDING, _MISFIT, _STRAY = 0.006, 0.0005, 0.002
"""Variance added to each channel: shares of all of it, of the squared contrast, and of the subject's part in that."""
_FOREIGN = 50.0, 12.0
"""The squared Mahalanobis distance from every mix at which a colour is something else, and at which it is a mix."""


class Reading(NamedTuple):
    share: np.ndarray
    variance: np.ndarray
    fit: np.ndarray
    """How well a mix explains the colour at all, from 0 to 1."""


def read(seen: np.ndarray, front: Side, back: Side, pixels: Pixels, guess: np.ndarray) -> Reading:
    ahead, behind = front.mean(pixels), back.mean(pixels)
    whole, part = ahead - behind, seen - behind
    contrast = dot(whole, whole)
    # The spread is that of the expected mix. By that of the seen one, a dark patch would prove itself a dark subject.
    rough = np.clip(guess, 0.1, 0.9)
    own, other = rough * rough, (1 - rough) ** 2
    fore, hind = own * squared(ahead), other * squared(behind)
    clutter = back.squares(pixels) - squared(behind)
    spread = own * front.squares(pixels) - fore + other * clutter
    spread[:3] += _NOISE**2 + _ROUNDING * np.abs(spread[:3].sum(0)) + (_MISFIT + _STRAY * own) * contrast
    inverse = _inverted(spread + _SHADING[0] ** 2 * fore + _SHADING[1] ** 2 * hind)
    direction = _times(inverse, whole)
    precision = np.maximum(dot(direction, whole), 1e-6)
    share = np.clip(dot(direction, part) / precision, 0, 1)
    rest = part - share * whole
    hues = clutter[:3].sum(0) - dot(behind, _times(clutter, behind)) / (dot(behind, behind) + 1e-6)
    variance = 1 / precision + (_DRIFT**2 + _CROWDED * np.maximum(hues, 0)) / (contrast + 1e-6)
    return Reading(share, variance, ramp(dot(rest, _times(inverse, rest)), *_FOREIGN))


def _inverted(matrix: np.ndarray) -> np.ndarray:
    rr, gg, bb, rg, rb, gb = matrix
    diagonal = gg * bb - gb * gb, rr * bb - rb * rb, rr * gg - rg * rg
    others = rb * gb - rg * bb, rg * gb - rb * gg, rg * rb - rr * gb
    return np.array([*diagonal, *others]) / np.maximum(rr * diagonal[0] + rg * others[0] + rb * others[1], 1e-14)


def _times(matrix: np.ndarray, colour: np.ndarray) -> Sequence[np.ndarray]:
    rr, gg, bb, rg, rb, gb = matrix
    return [dot(row, colour) for row in ((rr, rg, rb), (rg, gg, gb), (rb, gb, bb))]
