"""New colours take the subject's share of each pixel, and the old ones are taken out of the rest of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, ramp
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer
from multiview.pictures.matting.band import Pixels, dot, runs_at
from multiview.pictures.matting.shares import Shares, shares_of
from multiview.pictures.matting.sides import Samples, thinned

_FAINT = 0.004
"""One level in 8 bits."""
_SMEAR, _SMEAR_BY_WIDTH = 5.5, 14
"""How many pixels past a sharp edge the old hue may show, and past a soft one for each pixel of its width."""
_HAIR_VARIANCE = 0.15
"""Stray hairs are lit unlike the coat, so before a smooth background, whatever is unexplained is theirs."""


@dataclass(frozen=True)
class Edge:
    """All that a picture and a mask say about laying on new colours, whichever those are."""

    alpha: Matte
    solid: np.ndarray
    """Two masks, as `Samples` takes them: where new colours are sound, and where they will do."""
    places: np.ndarray
    """Of the pixels that are partly the subject, counted along the rows."""
    mixes: np.ndarray
    """Five rows: how far each goes toward its own new colour and toward the nearest sound one, and a shift in RGB."""

    @classmethod
    def of(cls, source: Picture, mask: Mask, feather: float, coverage: Matte | None = None) -> Self:
        """`coverage` is the user's own matte, which is then not estimated."""
        # With no feather, the user wants nothing past the mask touched.
        if not feather or mask.all() or not mask.any():
            alpha = coverage if feather and coverage is not None else mask.astype(np.float32)
            return cls(alpha, np.zeros(0, bool), np.zeros(0, np.int32), np.zeros((5, 0), np.float32))
        source = np.ascontiguousarray(source)
        shares = shares_of(source, mask)
        own = blur(shares.alpha if coverage is None else coverage, max(feather - 1, 0) / 2)
        alpha = np.where(own < _FAINT, 0, np.where(own > 1 - _FAINT, 1, own))
        mixed = (alpha < 1) & ((alpha > 0) | ((shares.depth > -shares.reach) & (coverage is None)))
        places = np.flatnonzero(mixed | ((alpha > 0) & (shares.depth < 0))).astype(np.int32)
        mixes = [_mixes(each, source, shares, alpha, coverage is None) for each in runs_at(places, mask.shape[1])]
        # An editor's colours are sound only where the subject is solid, and a pixel or two past its mask.
        deep = thinned(shares.depth)
        solid = np.array([(thinned(shares.alpha) > 0.9) & (deep > 1), deep > 0])
        return cls(alpha, solid, places, np.hstack([np.zeros((5, 0), np.float32), *mixes]))

    def laid(self, box: Box, source: Picture, colour: Picture) -> Layer:
        if not len(self.places):
            return Layer(box, colour, self.alpha)
        paint = Samples(colour, with_spread=False).side(*self.solid)
        source, colour, alpha = np.ascontiguousarray(source), np.array(colour, order="C"), self.alpha.copy()
        done = 0
        for pixels in runs_at(self.places, alpha.shape[1]):
            mixes, seen = self.mixes[:, done : (done := done + len(pixels.places))], pixels.of(source)
            change = mixes[0] * (pixels.of(colour) - seen) + mixes[1] * (paint.mean(pixels) - seen) + mixes[2:]
            cover = np.maximum(pixels.of(alpha), _least_cover(seen, np.clip(seen + change, 0, 1)))
            pixels.put(alpha, np.where(cover < _FAINT, 0, cover))
            pixels.put(colour, np.clip(seen + change / np.maximum(cover, _FAINT), 0, 1))
        return Layer(box, colour, alpha)


def _mixes(pixels: Pixels, source: Picture, shares: Shares, alpha: Matte, is_estimated: bool) -> np.ndarray:
    seen, share, wanted, depth = (pixels.of(each) for each in (source, shares.alpha, alpha, shares.depth))
    old, back = shares.front.mean(pixels), shares.back.mean(pixels)
    behind = _behind(seen, share, old, back, shares.back.squares(pixels)[:3].sum(0) - dot(back, back))
    smear = np.clip(_SMEAR_BY_WIDTH * (pixels.of(shares.softness) - 0.3), _SMEAR, shares.reach)
    spill = _spill(behind, old, shares.far.mean(pixels)) * ramp(-depth / smear, 1, 0.6) * is_estimated
    # Where a feather fades the edit out over the subject, it is the old subject that shows through.
    kept = np.maximum(share - wanted, 0) * (1 if is_estimated else ramp(share - wanted, 0.1, 0.4))
    own, rest = wanted * ramp(share, 0.4, 0.95) * ramp(depth, -3, -1), 1 - wanted - kept
    shift = kept * (1 - share) * (old - back) + rest * (behind - seen + spill * (seen - old))
    return np.vstack([own, wanted - own + rest * spill, shift], dtype=np.float32)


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
