"""How much of each pixel is the subject, from its colour: I = aF + (1 - a)B.

F and B are local Gaussians, as in Bayesian matting (Chuang et al., 2001). Where they can't be told apart, the mask
decides. Where they can, the picture does, so the edge holds still however a tracked mask's outline wavers.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, luminance, ramp
from multiview.pictures.matting.band import REACH, Pixels, dot, runs, signed_depth
from multiview.pictures.matting.sides import Samples, Side

P = dict(ls=1.0, lw=1.5, le=3e-4, b=13, n=5.1, fi=.97, fo=.02, turns=1, d1=.2, cl=7, ci=.6, sf=.12, sb=.05, dr=.035, r0=.42, r1=.22, g0=.15, g1=.65, fv=.006, hs=5.1, h0=.12, h1=.22, k0=.7, k1=.9, ct=1.5, sl=2.5, w=2.5, w0=1, d2=.15, c0=1.3, c1=3.5, sh=.7, iso=.02, wh=.0005, lo=8, hi=10)
_NOISE = 0.012
"""Of a channel, in a compressed picture."""
_MASK_SOFTNESS = 0.9
"""In pixels: that of an edge about which the picture says nothing."""
_CLEAR = 1.0, 3.0
"""In standard deviations, how far a colour must be from what the mask expects, to overrule it."""
_FOREIGN = 50.0, 12.0
"""The squared Mahalanobis distance from every mix of F and B at which a colour is something else."""
_INWARD = 0.6
"""The share of the reach that applies inside the mask."""


@dataclass(frozen=True)
class Shares:
    alpha: Matte
    front: Side
    back: Side
    depth: Matte
    """From the mask's outline; negative outside."""
    reach: float


def shares_of(source: Picture, mask: Mask) -> Shares:
    """The first guess takes F and B from beyond all hair and blur. The second, from right beside what that found."""
    extent = np.sqrt(np.count_nonzero(mask))
    reach, slack = float(np.clip(extent / 10, 7, REACH)), float(np.clip(extent / 90, 1.5, 8))
    depth, samples = signed_depth(mask), Samples(source)
    expected, deep = blur(mask.astype(np.float32), _MASK_SOFTNESS), samples.taken(depth)
    band = list(runs((depth > -reach) & (depth < _INWARD * reach)))
    front = samples.side(deep > _INWARD * reach, deep > slack, deep > 1, deep > 0)
    back = samples.side(deep < -reach, deep < -slack, deep < 0)
    alpha = expected
    grey = luminance(source)
    soft = blur(grey, P["ls"])
    centred = soft - blur(soft, P["lw"])
    detail = (grey - soft) / (blur(centred * centred, P["lw"]) + P["le"])
    length = expected * (1 - expected)
    broad, narrow = (blur(length, each) / 0.508 + 1e-5 for each in (P["b"], P["n"]))
    for is_first in (True, False):
        if not is_first:
            found = samples.taken(blur(alpha, 1.0))
            clear = np.clip(P["cl"] * samples.taken(blur(alpha * (1 - alpha), P["b"]) / broad), slack, reach)
            front = samples.side((found > P["fi"]) & (deep > P["ci"] * clear), (found > 0.8) & (deep > 1), deep > 0)
            back = samples.side((found < P["fo"]) & (deep < -clear), deep < -slack, deep < 0)
            dx, dy = (cv2.Sobel(alpha, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
            xx, yy, xy = (blur(each, P["hs"]) for each in (dx * dx, dy * dy, dx * dy))
            steep = np.sqrt((xx - yy) ** 2 + 4 * xy * xy)
            hards = ramp(steep / (blur(length, P["hs"]) / .508 + 1e-4), P["h0"], P["h1"]) * ramp(steep / (xx + yy + 1e-9), P["k0"], P["k1"])
        said = [_by_colour(pixels.of(source), front, back, pixels, pixels.of(alpha)) for pixels in band]
        if is_first:
            legible, counted = np.zeros((2, *mask.shape), np.float32)
            for pixels, (share, variance, fit) in zip(band, said):
                near = np.abs(pixels.of(depth)) < 0.5 * reach
                pixels.put(legible, near * fit * ramp(np.sqrt(variance), P["r0"], P["r1"]))
                pixels.put(counted, near)
            legible = ramp(blur(legible, P["b"]) / (blur(counted, P["b"]) + 1e-6), P["g0"], P["g1"])
        for turn in range(1 if is_first else int(P["turns"])):
            widths = blur(alpha * (1 - alpha), P["b"]) / broad
            shifts = blur(alpha - expected, P["n"]) / narrow
            alpha = expected.copy()
            for pixels, (share, variance, fit) in zip(band, said):
                away = pixels.of(depth)
                plain = pixels.of(legible)
                hard = 0 if is_first else pixels.of(hards)
                if is_first:
                    prior = pixels.of(expected)
                    doubt = P["d1"] * np.exp(-0.5 * (away / slack / (0.7 + P["sl"] * plain)) ** 2)
                else:
                    width = np.clip(P["w"] * pixels.of(widths) - P["w0"], 0.3, reach / 3)
                    width = np.minimum(width, 0.6 + plain * plain * reach / 3)
                    width += hard * (0.35 - width)
                    prior = 0.5 + 0.5 * np.tanh((away + np.clip(pixels.of(shifts), -slack, slack)) / (2 * width))
                    doubt = P["d2"] * prior * (1 - prior)
                proof = ramp(np.abs(share - prior) / np.sqrt(variance), P["c0"], P["c1"])
                trust = np.maximum(doubt / (doubt + variance), proof) * fit
                fade = ramp(np.maximum(-away, away / _INWARD), reach, 0.7 * reach)
                trust *= 1 - np.maximum(hard, 1 - plain) * ramp(np.abs(away), slack, slack + 1.5)
                share = share + hard * (np.clip(.5 + P["ct"] * (share - .5), 0, 1) - share)
                before = pixels.of(expected)
                pixels.put(alpha, before + fade * (prior - before + trust * (share - prior)))
            alpha = np.clip(alpha + P["sh"] * detail * blur(centred * (alpha - blur(alpha, P["lw"])), P["lw"]), 0, 1)
            alpha = _joined(alpha, depth, slack, reach)
    return Shares(alpha, front, back, depth, reach)


def _by_colour(
    seen: np.ndarray, front: Side, back: Side, pixels: Pixels, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest share, its variance, and how well a mix explains the colour at all."""
    ahead, behind = front.mean(pixels), back.mean(pixels)
    whole, part = ahead - behind, seen - behind
    rough = np.clip((dot(whole, part) + 0.01 * prior) / (dot(whole, whole) + 0.01), 0.15, 0.85)
    spread = rough**2 * front.spread(pixels, ahead) + (1 - rough) ** 2 * back.spread(pixels, behind)
    spread[:3] += _NOISE**2 + P["iso"] * (spread[0] + spread[1] + spread[2]) + (P["wh"] + P["fv"] * rough**2) * dot(whole, whole)
    for mean, part_of in ((ahead, P["sf"] * rough), (behind, P["sb"] * (1 - rough))):
        spread += part_of**2 * mean[[0, 1, 2, 0, 0, 1]] * mean[[0, 1, 2, 1, 2, 2]]
    inverse = _inverted(spread)
    direction = _times(inverse, whole)
    precision = dot(direction, whole) + 1e-6
    share = np.clip(dot(direction, part) / precision, 0, 1)
    rest = part - share * whole
    return share, 1 / precision + P["dr"]**2 / (dot(whole, whole) + 1e-6), ramp(dot(rest, _times(inverse, rest)), *_FOREIGN)


def _inverted(matrix: np.ndarray) -> np.ndarray:
    rr, gg, bb, rg, rb, gb = matrix
    minors = gg * bb - gb * gb, rr * bb - rb * rb, rr * gg - rg * rg, rb * gb - rg * bb, rg * gb - rb * gg, rg * rb - rr * gb
    return np.array(minors) / (rr * minors[0] + rg * minors[3] + rb * minors[4])


def _times(matrix: np.ndarray, colour: np.ndarray) -> list[np.ndarray]:
    rr, gg, bb, rg, rb, gb = matrix
    return [dot(row, colour) for row in ((rr, rg, rb), (rg, gg, gb), (rb, gb, bb))]


def _joined(alpha: Matte, depth: Matte, slack: float, reach: float) -> Matte:
    """Hair and blur hang on the subject, and thin out. What only looks like it, beyond a clean edge, is cut off."""
    levels = cv2.convertScaleAbs(alpha, alpha=255)
    steps = int(reach)
    outward = _reached(levels, depth > 0, steps)
    inward = 255 - _reached(255 - outward, depth < 0, int(_INWARD * steps))
    levels = np.arange(256, dtype=np.float32)
    return cv2.LUT(inward, 1 - (1 - levels / 255 * ramp(levels, P["lo"]/2, 2*P["lo"])) * ramp(255 - levels, P["hi"]/2, 2*P["hi"]))


def _reached(levels: np.ndarray, start: Mask, steps: int) -> np.ndarray:
    """Each level, but no higher than the lowest on the best path to it from the start."""
    reached = levels * start
    for _ in range(steps):
        reached = cv2.min(cv2.dilate(reached, None), levels)
    return reached
