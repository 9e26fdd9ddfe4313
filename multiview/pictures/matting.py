"""From a hard mask and new colours to a layer with clean edges."""

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, depth, fill, grow, ramp, scaled, shrink, size_of
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer
from multiview.settings import Subject

_WIDEST_BAND = 12
_COLOUR_GRID = 256
"""The longer side at which the colours on either side of the edge are estimated."""


def edit_box(mask: Mask, subject: Subject) -> Box:
    """All that an edit of this mask may touch."""
    return Box.around(mask).padded(subject.grow + _WIDEST_BAND + int(3 * subject.feather) + 4).clipped(size_of(mask))


def matted(box: Box, source: Picture, colour: Picture, mask: Mask, feather: float) -> Layer:
    """New colours laid into a mask.

    A pixel on the outline mixes the subject with what is behind it. Painting over it would leave a rim of the old
    colour, so its share of subject is estimated from its colour and it is mixed anew (I = aF + (1 - a)B).
    """
    if mask.all() or not mask.any():
        return Layer(box, colour, mask.astype(np.float32))
    radius = float(np.clip(np.sqrt(np.count_nonzero(mask)) / 70, 2.5, _WIDEST_BAND))
    inner, outer = shrink(mask, radius), ~grow(mask, radius)
    rows, columns = np.nonzero(~(inner | outer))
    share = blur(mask.astype(np.float32), radius / 3)
    front, back = (_colours_near(source, side, rows, columns) for side in (_core(mask, inner), _core(~mask, outer)))
    seen, expected = source[rows, columns], share[rows, columns]

    contrast = ((front - back) ** 2).sum(-1)
    along = np.clip(((seen - back) * (front - back)).sum(-1) / (contrast + 1e-6), 0, 1)
    unexplained = ((seen - back - along[:, None] * (front - back)) ** 2).sum(-1)
    trust = contrast / (contrast + 8 * unexplained + 0.02)
    # Colour may move the edge within the band, but less the farther that is from where the mask put it.
    prior = blur(mask.astype(np.float32), radius / 1.5)[rows, columns]
    trust *= ramp(np.minimum(prior, 1 - prior), 0.01, 0.15)
    share[inner], share[outer] = 1, 0
    share[rows, columns] = expected + trust * (ramp(along, 0.05, 0.85) - expected)

    cleared = np.minimum(4 * share[rows, columns], 1) * ramp(contrast, 0, 0.05)
    alpha = blur(share, feather / 2) if feather else mask.astype(np.float32)
    alpha[alpha < 0.02] = 0
    alpha[alpha > 0.998] = 1
    own = alpha[rows, columns]
    behind = (1 - own) * cleared * (own > 0)
    colour = colour.copy()
    colour[rows, columns] += (behind / np.maximum(own + behind, 1e-6))[:, None] * (back - colour[rows, columns])
    alpha[rows, columns] = own + behind
    return Layer(box, colour, alpha)


def matted_without_spill(box: Box, source: Picture, colour: Picture, mask: Mask, feather: float) -> Layer:
    """Past a tight mask, hair, blur and a codec's smeared chroma still show the old hue. They get the new one."""
    # With no feather, the user wants nothing past the mask touched.
    if mask.all() or not mask.any() or not feather:
        return matted(box, source, colour, mask, feather)
    reach = float(np.clip(np.sqrt(np.count_nonzero(mask)) / 30, 7, _WIDEST_BAND))
    away = depth(~mask)
    rows, columns = np.nonzero(~mask & (away <= reach))
    inside, beyond = _core(mask, shrink(mask, 2)), _core(~mask, away > reach)
    sides = (source, inside), (source, beyond), (colour, inside)
    old, back, new = (_colours_near(picture, weights, rows, columns) for picture, weights in sides)
    seen = source[rows, columns]

    # Brightness varies too much in a background to tell by, so only hue counts.
    whole, part = (each - back - (each - back).mean(-1, keepdims=True) for each in (old, seen))
    contrast = np.linalg.norm(whole, axis=-1) + 1e-6
    along = (part * whole).sum(-1) / contrast
    share = np.clip(along / contrast, 0, 1) * ramp(along, 0.01, 0.03) * ramp(contrast, 0.05, 0.12)
    share *= ramp(along / (np.linalg.norm(part, axis=-1) + 1e-6), 0.75, 0.92) * ramp(
        away[rows, columns], reach, reach / 2
    )

    behind, spilt, alpha = source.copy(), colour.copy(), np.zeros(mask.shape, np.float32)
    behind[rows, columns] = np.clip(seen + share[:, None] * (back - old), 0, 1)
    alpha[rows, columns] = cover = np.minimum(4 * share, 1)
    spilt[rows, columns] = np.clip(seen + (share / np.maximum(cover, 1e-6))[:, None] * (new - old), 0, 1)
    layer = matted(box, behind, colour, mask, feather)
    under = alpha * (1 - layer.alpha)
    alpha = layer.alpha + under
    return Layer(box, layer.colour + (under / np.maximum(alpha, 1e-6))[..., None] * (spilt - layer.colour), alpha)


def _core(side: Mask, deep: Mask) -> Matte:
    """Pixels well away from the edge count most; a thin leg has none, and its middle must do."""
    return np.maximum(deep, np.float32(0.02) * cv2.erode(side.view(np.uint8), None))


def _colours_near(source: Picture, weights: Matte, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    size = size_of(source)
    small = scaled(size, min(1, _COLOUR_GRID / max(size)))
    # Nearest sampling keeps the two sides of the edge apart.
    source, weights = (cv2.resize(each, small, interpolation=cv2.INTER_NEAREST_EXACT) for each in (source, weights))
    total = blur(weights, 1.5)
    near = fill(blur(source * weights[..., None], 1.5) / np.maximum(total, 1e-6)[..., None], total > 2e-3)
    return near[rows * small[1] // size[1], columns * small[0] // size[0]]
