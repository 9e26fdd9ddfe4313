"""New colours take the subject's share of each pixel, and the old ones are taken out of the rest of it."""

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, ramp
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer
from multiview.pictures.matting.band import dot, runs
from multiview.pictures.matting.shares import shares_of
from multiview.pictures.matting.sides import Samples

_FAINT = 0.004
"""One level in 8 bits."""
_SMEAR = 7
"""How many pixels past a sharp edge the old hue may show."""
_HAIR_VARIANCE = 0.15
"""Stray hairs are lit unlike the coat, so before a smooth background, whatever is unexplained is theirs."""


def matted(
    box: Box, source: Picture, colour: Picture, mask: Mask, feather: float, coverage: Matte | None = None
) -> Layer:
    """New colours laid into a mask. `coverage` is the user's own matte, which is then not estimated."""
    # With no feather, the user wants nothing past the mask touched.
    if not feather or mask.all() or not mask.any():
        return Layer(box, colour, coverage if feather and coverage is not None else mask.astype(np.float32))
    source = np.ascontiguousarray(source)
    shares = shares_of(source, mask)
    own = blur(shares.alpha if coverage is None else coverage, max(feather - 1, 0) / 2)
    alpha = np.where(own < _FAINT, 0, np.where(own > 1 - _FAINT, 1, own))
    mixed = (alpha < 1) & ((alpha > 0) | ((shares.depth > -shares.reach) & (coverage is None)))

    # An editor's colours are sound only where the subject is solid, and a pixel or two past its mask.
    paints = Samples(colour, with_spread=False)
    deep = paints.taken(shares.depth)
    paint = paints.side((paints.taken(shares.alpha) > 0.9) & (deep > 1), deep > 0)
    colour = np.array(colour, order="C")
    for pixels in runs(mixed | ((alpha > 0) & (shares.depth < 0))):
        seen, share, wanted, depth = (pixels.of(each) for each in (source, shares.alpha, alpha, shares.depth))
        old, back, near = shares.front.mean(pixels), shares.back.mean(pixels), paint.mean(pixels)
        new = near + ramp(share, 0.4, 0.95) * ramp(depth, -3, -1) * (pixels.of(colour) - near)
        behind = _behind(seen, share, old, back, shares.back.squares(pixels)[:3].sum(0) - dot(back, back))
        smear = np.clip(2 * _SMEAR * (pixels.of(shares.softness) - 0.3), _SMEAR, shares.reach)
        spill = _spill(behind, old, shares.far.mean(pixels)) * ramp(-depth / smear, 1, 0.6) * (coverage is None)
        behind += spill * (near - old)
        # Where a feather fades the edit out over the subject, it is the old subject that shows through.
        kept = np.maximum(share - wanted, 0) * (1 if coverage is None else ramp(share - wanted, 0.1, 0.4))
        result = wanted * new + kept * (seen + (1 - share) * (old - back)) + (1 - wanted - kept) * behind
        cover = np.maximum(wanted, _least_cover(seen, np.clip(result, 0, 1)))
        pixels.put(alpha, np.where(cover < _FAINT, 0, cover))
        pixels.put(colour, np.clip(seen + (result - seen) / np.maximum(cover, _FAINT), 0, 1))
    return Layer(box, colour, alpha)


def _least_cover(seen: np.ndarray, result: np.ndarray) -> np.ndarray:
    """The alpha that a layer needs to make this change. Taking a colour out can need more than the subject's share."""
    change = result - seen
    return np.minimum((np.abs(change) / np.maximum(np.where(change > 0, 1 - seen, seen), 0.02)).max(0), 1)


def _behind(seen: np.ndarray, share: np.ndarray, old: np.ndarray, back: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What the subject partly hides. It gets its least-squares part of what the mix of the means leaves unexplained."""
    rest, whole, variance = 1 - share, old - back, np.maximum(variance, 1e-4)
    unexplained = seen - back - share * whole
    # If the share is too high, taking it out would leave a line of the opposite colour.
    unexplained -= ramp(share, 0.03, 0.3) * np.minimum(dot(unexplained, whole), 0) / (dot(whole, whole) + 1e-4) * whole
    return back + rest * variance / (share * share * _HAIR_VARIANCE + rest * rest * variance) * unexplained


def _spill(behind: np.ndarray, old: np.ndarray, back: np.ndarray) -> np.ndarray:
    """How much of the old hue is still there. A codec smears colour farther than brightness."""
    whole, part = (each - (each[0] + each[1] + each[2]) / 3 for each in (old - back, behind - back))
    contrast = np.sqrt(dot(whole, whole)) + 1e-6
    along = dot(part, whole) / contrast
    # Skin is within 30 degrees of red.
    same_hue = ramp(along / (np.sqrt(dot(part, part)) + 1e-6), 0.88, 0.97)
    # All of the hue is no spill, but another thing of that colour.
    share = np.maximum(along / contrast, 0) * ramp(along / contrast, 0.7, 0.3)
    # Nor may taking it out go far past what the pixel has of the old colour, nor is a mix brighter than its parts.
    whole, part = old - back, behind - back
    share = np.minimum(share, np.maximum(dot(part, whole) / (dot(whole, whole) + 1e-6), 0) + 0.1)
    share *= ramp(behind.mean(0) - np.maximum(old.mean(0), back.mean(0)), 0.35, 0.2)
    return share * ramp(along, 0.01, 0.03) * ramp(contrast, 0.05, 0.12) * same_hue
