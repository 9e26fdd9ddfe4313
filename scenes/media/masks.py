"""What a grey picture selects: labels, of which all above 0 count, or coverage, of which the brighter half does."""

import cv2
import numpy as np
from PIL import Image

from editors.base import Mask
from scenes.media.colour import to_words
from scenes.media.rasters import Still
from scenes.media.stills import orientation_of

LOSSY_KINDS = "JPEG", "WEBP", "AVIF", "HEIF"
_FEW = 16
"""More levels than this may be a ramp, a soft edge or noise."""
FAINT = 32
"""A picture that stays below this level was not made to be looked at, and holds numbers."""
_LOSSY_NOISE = 12 / 255
"""How far from black a lossy codec leaves flat patches beside an edge."""
_FLAT_SHARE = 0.2
"""Of a label's pixels, at least this share has no neighbour of another level. A patch of 4x4 passes."""
_BESIDE_SHARE = 0.2
"""An edge or a codec's ringing has more than this share of its pixels near a label."""
_PEAK = 4
"""A label is this many times as common as the levels beside it. In a ramp or a blur's tail they are alike."""
_EDGE = np.ones((11, 11), np.uint8)
"""How far from a label its anti-aliased edge reaches."""


def mask_of(still: Still, is_lossy: bool = False) -> Mask:
    """From the alpha channel if the picture has transparency, and otherwise from its brightest channel."""
    if still.opaque() is not None:
        return _selected(still.opacity(), 0)
    red, green, blue = np.moveaxis(still.samples, 2, 0)
    return _selected(np.maximum(np.maximum(red, green), blue), _LOSSY_NOISE if is_lossy else 0)


def mask_of_picture(still: Still, is_lossy: bool) -> Mask:
    # Numbers such as 0 and 1 are lower than a codec's noise, which they are too faint to cause.
    return mask_of(still, is_lossy and still.samples.max() >= FAINT)


def palette_labels(image: Image.Image) -> Mask | None:
    """In a coloured palette the background is black, or else label 0."""
    if image.mode == "P" and not image.has_transparency_data:
        labels, colours = np.asarray(image), np.reshape(image.getpalette() or [], (-1, 3))
        used = np.unique(labels)
        # Indices past the palette's end show as black, and are labels all the same.
        if used[-1] >= len(colours):
            return orientation_of(image).apply(labels) > 0
        if np.ptp(colours[used], axis=1).any():
            black = used[~colours[used].any(1)]
            return ~np.isin(orientation_of(image).apply(labels), black if len(black) else 0)
    return None


def _selected(levels: np.ndarray, noise: float) -> Mask:
    levels = to_words(np.nan_to_num(levels)) if levels.dtype.kind == "f" else np.ascontiguousarray(levels)
    floor, brightest = noise * np.iinfo(levels.dtype).max, int(levels.max())
    counts = _histogram(levels)
    is_few = np.count_nonzero(counts) <= _FEW and not noise
    if brightest <= floor or (is_few and brightest < FAINT):
        return levels > (floor if brightest <= floor else 0)
    flat = _histogram(levels, cv2.compare(cv2.erode(levels, None), cv2.dilate(levels, None), cv2.CMP_EQ))
    is_label = (flat > _FLAT_SHARE * counts) & (np.arange(len(counts)) > floor)
    if not is_few and not _is_terraced(levels, is_label, counts):
        is_label &= _is_peak(counts)
    # With no black to stand out from, the darker part is the background.
    if not flat[: int(floor) + 1].any() and not (is_few and counts[0]):
        return levels > brightest // 2
    nearest = cv2.dilate(np.where(is_label[levels], levels, 0), _EDGE)
    if is_few:
        # A label too thin to be flat differs from an edge in lying mostly away from other labels.
        is_label[1:] |= (_histogram(levels, (nearest > 0).view(np.uint8)) < _BESIDE_SHARE * counts)[1:]
    nearest[nearest == 0] = brightest
    return is_label[levels] | (levels > np.maximum(nearest // 2, int(floor)))


def _histogram(levels: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    count = np.iinfo(levels.dtype).max + 1
    return cv2.calcHist([levels], [0], where, [count], [0, count]).ravel()


def _is_peak(counts: np.ndarray) -> np.ndarray:
    """Compared with the next levels that occur at all, since a ramp in 16 bits skips most."""
    present = np.flatnonzero(counts[1:]) + 1
    beside = np.pad(counts[present], 1)
    is_peak = np.zeros(len(counts), bool)
    is_peak[present] = counts[present] > _PEAK * np.maximum(beside[:-2], beside[2:])
    return is_peak


def _is_terraced(levels: np.ndarray, is_flat: np.ndarray, counts: np.ndarray) -> bool:
    """Whether many levels are all flat and meet in leaps, as numbered objects do and a slow ramp does not."""
    present = np.flatnonzero(counts)
    if len(present) < 3 or is_flat[present[1:]].mean() < 0.9:
        return False
    steps = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, None)
    return bool(np.median(steps[steps > 0]) > 3 * np.median(np.diff(present)))
