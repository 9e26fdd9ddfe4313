"""How much of each pixel is the subject.

Where its colours can't be told from those behind it, the mask decides. Where they can, the picture does, so the edge
holds still however a tracked mask's outline wavers.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, luminance, ramp
from multiview.pictures.matting.band import REACH, Pixels, runs, signed_depth
from multiview.pictures.matting.colours import Reading, read
from multiview.pictures.matting.sides import Samples, Side, thinned

_MASK_SOFTNESS = 0.9
"""In pixels: that of an edge about which the picture says nothing."""
_INWARD = 0.6
"""The share of the reach that applies inside the mask."""
_THIN, _GAP = 3e-3, 2e-4
"""What samples near the edge count for, inside and outside. A thin leg, or the gap beside it, has no others."""
_BROADLY, _LOCALLY = 22.0, 7.0
"""In pixels, along how much of the outline its softness is judged, and its place and hardness."""
_PROOF = 1.3, 3.5
"""In standard deviations, how far a reading must be from what is expected, to overrule it."""
_LEGIBLE = 0.42, 0.22
"""The standard deviation of a share at which colour says nothing, and enough."""
_STEEP, _STRAIGHT = (0.1, 0.2), (0.7, 0.9)
"""A hard edge's squared slope, summed across it, and how nearly its slopes all point one way, as hair's do not."""
_HARD_WIDTH = 0.35
"""Widths are the scale of a logistic step, in pixels."""
_SOFT = 0.6, 1.0
"""The first guess's width at which nothing is looked for away from the outline, and at which all is."""
_WIDESPREAD = 0.7
"""The quantile of the outline's softness that none exceeds. Hair and blur are widespread, and a look-alike is local."""
_WIDENED, _OWN_WIDTH = 1.6, 0.4
"""The first guess is drawn toward the mask, and so finds a soft edge too narrow and a sharp one too wide."""
_DOUBT_OF_THE_MASK, _DOUBT_OF_THE_STEP, _DOUBT_OF_STRANDS = 0.2, 0.18, 3.5
"""The variances of what is expected, at the outline. Like the widths, they were fitted on `benchmarks.mattes`."""
_LEVELS = np.arange(256, dtype=np.float32)
_WITHOUT_NOISE = 1 - (1 - _LEVELS / 255 * ramp(_LEVELS, 4, 16)) * ramp(255 - _LEVELS, 5, 20)
"""For each 8-bit share, itself; but none or all, if it is nearly that."""


@dataclass(frozen=True)
class Shares:
    alpha: Matte
    front: Side
    back: Side
    far: Side
    """The background beyond the reach, which has none of the subject's hue."""
    depth: Matte
    """From the mask's outline; negative outside."""
    softness: Matte
    """The edge's width near each place."""
    reach: float


def shares_of(source: Picture, mask: Mask) -> Shares:
    """A first guess samples both sides beyond all hair and blur. It shows how soft the edge is, for a closer second."""
    edge, samples = _Edge(source, mask), Samples(source)
    deep, reach, slack = thinned(edge.depth), edge.reach, edge.slack
    front = samples.side(deep > _INWARD * reach, deep > slack, deep > 1, deep > 0, second=_THIN)
    far = samples.side(deep < -reach, deep < -slack, deep < 0, second=_GAP)
    alpha, legible = edge.first_guess(front, far)

    found, softness = thinned(blur(alpha, 1.0)), edge.softness(alpha)
    clear = np.clip(10 * thinned(softness), slack, reach)
    front = samples.side((found > 0.97) & (deep > _INWARD * clear), (found > 0.8) & (deep > 1), deep > 0, second=_THIN)
    back = samples.side((found < 0.02) & (deep < -clear), deep < -slack, deep < 0, second=_GAP)
    return Shares(
        edge.second_guess(front, back, alpha, legible, softness), front, back, far, edge.depth, softness, reach
    )


class _Edge:
    def __init__(self, source: Picture, mask: Mask) -> None:
        extent = np.sqrt(np.count_nonzero(mask))
        self.reach = float(np.clip(extent / 10, 7, REACH))
        self.slack = float(np.clip(extent / 90, 1.5, 8))
        """How far off a mask's outline usually is."""
        self.depth = signed_depth(mask)
        self._source, self._masked = source, blur(mask.astype(np.float32), _MASK_SOFTNESS)
        self._band = list(runs((self.depth > -self.reach) & (self.depth < _INWARD * self.reach)))
        soft = blur(grey := luminance(source), 1.0)
        self._change = soft - blur(soft, 1.5)
        self._detail = 0.5 * (grey - soft) / (blur(self._change**2, 1.5) + 3e-4)
        # Across a blurred step, p (1 - p) sums to its sigma over the root of pi.
        outline = self._masked * (1 - self._masked) * np.float32(np.sqrt(np.pi) / _MASK_SOFTNESS)
        self._lengths = {sigma: blur(outline, sigma) + 1e-5 for sigma in (_BROADLY, _LOCALLY)}

    def across(self, values: Matte, sigma: float) -> Matte:
        """The values summed across the outline, and averaged along it."""
        return blur(values, sigma) / self._lengths[sigma]

    def softness(self, alpha: Matte) -> Matte:
        """A soft edge is so on both sides of the outline. On one alone, it is a pale rim or a look-alike."""
        mixed = alpha * (1 - alpha)
        both, inside = self.across(mixed, _BROADLY), self.across(mixed * self._masked, _BROADLY)
        local = np.minimum(both, 3 * np.minimum(inside, both - inside))
        along = local[np.abs(self.depth) < 1]
        return np.minimum(local, np.quantile(along, _WIDESPREAD)) if along.size else local

    def first_guess(self, front: Side, back: Side) -> tuple[Matte, Matte]:
        """The shares, and how far colour can be gone by about each place."""
        readings = [read(each.of(self._source), front, back, each, each.of(self._masked)) for each in self._band]
        legible, near = np.zeros_like(self._masked), np.abs(self.depth) < self.reach / 2
        for pixels, reading in zip(self._band, readings, strict=True):
            pixels.put(legible, pixels.of(near) * reading.fit * ramp(np.sqrt(reading.variance), *_LEGIBLE))
        counted = near.astype(np.float32)
        legible = np.minimum(*(blur(legible, each) / (blur(counted, each) + 1e-6) for each in (_BROADLY, _LOCALLY)))
        alpha = self._masked.copy()
        for pixels, reading in zip(self._band, readings, strict=True):
            plain = _plain(legible, pixels)
            doubt = _DOUBT_OF_THE_MASK * np.exp(
                -0.5 * (pixels.of(self.depth) / (self.slack * (0.7 + 2.5 * plain))) ** 2
            )
            pixels.put(alpha, self._weighed(pixels, reading, pixels.of(self._masked), doubt, 1 - plain))
        return self._joined(self._sharpened(alpha)), legible

    def second_guess(self, front: Side, back: Side, first: Matte, legible: Matte, softness: Matte) -> Matte:
        """What is expected now is a smooth step, as wide as the first guess found it and where that did."""
        shifts, hardness = self.across(first - self._masked, _LOCALLY), self._slopes(first)
        alpha = self._masked.copy()
        for pixels in self._band:
            plain = _plain(legible, pixels)
            xx, yy, xy = (pixels.of(each) for each in hardness)
            steep = np.hypot(xx - yy, 2 * xy)
            hard = ramp(steep, *_STEEP) * ramp(steep / (xx + yy + 1e-6), *_STRAIGHT)
            width = np.clip(_WIDENED * pixels.of(softness) - _OWN_WIDTH, 0.3, (0.6 + plain * plain * self.reach / 3))
            width += hard * (_HARD_WIDTH - width)
            place = pixels.of(self.depth) + np.clip(0.3 * pixels.of(shifts), -self.slack, self.slack)
            expected = 0.5 + 0.5 * np.tanh(place / (2 * width))
            reading = read(pixels.of(self._source), front, back, pixels, expected)
            reading = reading._replace(share=np.clip(0.5 + (1 + hard / 2) * (reading.share - 0.5), 0, 1))
            # Slopes that point every way are strands, which a smooth step does not foresee.
            doubt = _DOUBT_OF_THE_STEP + _DOUBT_OF_STRANDS * np.maximum(xx + yy - steep - 0.04, 0)
            doubt *= expected * (1 - expected)
            pixels.put(
                alpha,
                self._weighed(
                    pixels, reading, expected, doubt, np.maximum(hard, 1 - plain * ramp(pixels.of(softness), *_SOFT))
                ),
            )
        return self._joined(self._sharpened(alpha))

    def _weighed(
        self, pixels: Pixels, reading: Reading, expected: np.ndarray, doubt: np.ndarray, confined: np.ndarray
    ) -> np.ndarray:
        """Where the expected share is in doubt a hint moves it, and elsewhere it takes proof."""
        depth, masked, change = pixels.of(self.depth), pixels.of(self._masked), reading.share - expected
        proof = ramp(np.abs(change) / np.sqrt(reading.variance), *_PROOF)
        trust = np.maximum(doubt / (doubt + reading.variance), proof) * reading.fit
        trust *= 1 - confined * ramp(np.abs(depth), self.slack, self.slack + 1.5)
        # Inside, a pale rim is as likely light on the subject as the background showing through.
        fade = ramp(-depth, self.reach, 0.7 * self.reach) * ramp(depth / _INWARD, 1.1 * self.reach, 0.4 * self.reach)
        return masked + fade * (expected + trust * change - masked)

    def _sharpened(self, alpha: Matte) -> Matte:
        """Files hold colour at half size, so hairs show only in brightness. Locally, a share is linear in that."""
        return alpha + self._detail * blur(self._change * (alpha - blur(alpha, 1.5)), 1.5)

    def _slopes(self, alpha: Matte) -> list[Matte]:
        """The structure tensor."""
        x, y = (cv2.Sobel(alpha, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        return [self.across(each, _LOCALLY) for each in (x * x, y * y, x * y)]

    def _joined(self, alpha: Matte) -> Matte:
        """Hair and blur hang on the subject. What only looks like it, beyond a clean edge, is cut off; so are holes."""
        outward = _reached(cv2.convertScaleAbs(np.maximum(alpha, 0), alpha=255), self.depth > 0, int(self.reach))
        return cv2.LUT(255 - _reached(255 - outward, self.depth < 0, int(_INWARD * self.reach)), _WITHOUT_NOISE)


def _plain(legible: Matte, pixels: Pixels) -> np.ndarray:
    return ramp(pixels.of(legible), 0.15, 0.65)


def _reached(levels: np.ndarray, start: Mask, steps: int) -> np.ndarray:
    """Each level, but no higher than the lowest on the best path to it from the start."""
    reached = levels * start
    for _ in range(steps):
        reached = cv2.min(cv2.dilate(reached, None), levels)
    return reached
