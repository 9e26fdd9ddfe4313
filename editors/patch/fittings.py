"""Fittings: windows, wheels, grilles and other intricate parts that are not coat, on the subject or the reference.

Patches can't rebuild such a part from another angle, and the subject's own already belongs on the new coat.
"""

import cv2
import numpy as np
from scipy import ndimage

from editors.base import Mask, Matte
from editors.filters import blur, luminance, ramp, resize, scaled, size_of, snap_to_edges
from editors.patch.matching import Matching
from editors.patch.parts import Described

_EXTENT = 260
"""The subject's size, as the side of a square of its area, at which fittings are outlined."""
_SMALLEST = 0.025
"""As a share of the subject. Patches reproduce smaller parts, such as eyes and noses, whole."""
_SAME_PART = 0.12
_LEAST_DETAIL = 0.012
"""Below this, a part is plain, like a white paw, and loses nothing by being repainted."""


def find_fittings(subject: Described, matching: Matching) -> Mask:
    """A grid of the tokens that should keep the source's pixels."""
    same_part = subject.same_part(_SAME_PART)
    off_coat = same_part @ matching.matched(lambda each: each.off_coat) / same_part.sum(1)
    candidates = np.zeros_like(subject.inside)
    # Glass and chrome take any brightness, so only the hue has to agree.
    hue_gap = (
        same_part @ (matching.matched(lambda each: each.finish) - matching.finish)[:, 1:3] / same_part.sum(1)[:, None]
    )
    same_hue = np.linalg.norm(hue_gap, axis=1) < 0.22
    candidates[subject.inside] = (off_coat > 0.5) & same_hue & (matching.kinship > 0.4)
    regions, count = ndimage.label(ndimage.binary_fill_holes(candidates) & subject.inside)

    working = _working_size(subject)
    grey = luminance(resize(subject.picture, working))
    detail = np.abs(grey - blur(grey, 1.5))
    regions_at_pixels = cv2.resize(regions, working, interpolation=cv2.INTER_NEAREST)
    kept = [
        number
        for number in range(1, count + 1)
        if np.mean(regions[subject.inside] == number) > _SMALLEST
        and np.median(detail[regions_at_pixels == number]) > _LEAST_DETAIL
    ]
    return np.isin(regions, kept)


def outlined(fittings: Mask, subject: Described) -> Matte:
    """The fittings at the picture's size, with their outlines moved onto its edges."""
    if not fittings.any():
        return np.zeros(subject.mask.shape, np.float32)
    working = _working_size(subject)
    cover = resize(
        subject.spread(_completed(fittings[subject.inside], subject)[:, None])[..., 0], working, cv2.INTER_CUBIC
    )
    # The square root spreads the darks, where tyres and windows meet dark paint.
    guide = np.sqrt(resize(subject.picture, working))
    for _ in range(3):
        cover = ramp(snap_to_edges(cover, guide, 0.5 * working[0] / fittings.shape[1], 3e-4), 0.15, 0.8)
    return ramp(resize(cover, size_of(subject.mask)), 0.3, 0.7)


def _completed(chosen: np.ndarray, subject: Described) -> np.ndarray:
    """Spread the choice among tokens of the same part, so that a wheel is kept whole and its arch is not."""
    affinity = subject.same_part(_SAME_PART)
    affinity /= affinity.sum(1, keepdims=True)
    cover = chosen.astype(np.float32)
    for _ in range(2):
        cover = ramp(affinity @ cover, 0.1, 0.6)
    return cover


def _working_size(subject: Described) -> tuple[int, int]:
    return scaled(size_of(subject.mask), min(1.0, _EXTENT / subject.extent))
