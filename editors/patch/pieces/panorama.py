"""Scenery, such as a sky, laid on in one piece and continued without a seam as the camera pans.

The reference is mirrored at its edges, which makes it an endless backdrop.
"""

from itertools import product

import cv2
import numpy as np
from scipy.optimize import least_squares

from editors.base import Mask, Picture
from editors.patch.light import core
from editors.pixels.filters import blur, depth, fill, luminance, masked_blur, pixel_grid, ramp, resize, scaled, size_of
from editors.pixels.flow import dense_flow

_SEARCH_WIDTH = 80
_FLOW_WIDTH = 480
_HEIGHTS, _TILTS = np.geomspace(0.7, 1.4, 5), np.linspace(-0.36, 0.36, 7)
"""A camera that turns and rolls has stretched and tilted what earlier views laid on."""


def backdrop(paint: Picture, scale: float, mask: Mask, start: Picture, settled: Mask) -> Picture:
    """The reference behind a mask, in line with the settled pixels of `start` if there are enough."""
    size, (x, y, *extent) = size_of(mask), cv2.boundingRect(mask.view(np.uint8))
    stretch = np.divide(extent, size_of(paint))
    # Past a factor of two in shape, the reference is cropped instead of stretched.
    zoom = scale * np.maximum(stretch, stretch.max() / 2)
    tile, known = resize(paint, scaled(zoom * size_of(paint), 1), cv2.INTER_CUBIC), settled & mask
    # Flow drifts, so what counts is how the settled part looks where it meets the new.
    beside = known & (depth(settled | ~mask) < 0.2 * size[0])
    if beside.mean() < 0.02:
        return _shown(tile, pixel_grid(size) - np.array([x, y], np.float32))
    affine = _found_in(tile, start, known, beside)
    working = scaled(size, min(1.0, _FLOW_WIDTH / size[0]))
    pair = (resize(each, working) for each in (start, _shown(tile, cv2.transform(pixel_grid(size), affine))))
    greys = [(np.clip(luminance(each), 0, 1) * 255).astype(np.uint8) for each in pair]
    remainder = blur(fill(dense_flow(*greys), core(resize(known, working), 6)), working[0] / 40)
    nudged = pixel_grid(size) + resize(remainder, size) * np.float32(size[0] / working[0])
    shown = _shown(tile, cv2.transform(nudged, affine))
    # Whatever misfit is left fades away from the seam.
    misfit = fill(masked_blur(start - shown, known, 1.5), known)
    return np.maximum(shown + ramp(depth(~known), size[0] / 10, 0)[..., None] * misfit, 0)


def _shown(tile: Picture, places: np.ndarray) -> Picture:
    return np.maximum(cv2.remap(tile, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), 0)


def _found_in(tile: Picture, start: Picture, known: Mask, beside: Mask) -> np.ndarray:
    """The affine map from the picture onto the backdrop under which its known pixels fit best."""
    size = scaled(size_of(known), min(1.0, _SEARCH_WIDTH / known.shape[1]))
    small_tile = resize(tile, scaled(size_of(tile), size[0] / known.shape[1]))
    weights = resize(np.maximum(beside, 0.4 * known, dtype=np.float32), size) * resize(known.astype(np.float32), size)
    template = resize(fill(start, known), size)
    rough = min(
        (_slid(small_tile, template, weights, *pose) for pose in product(_HEIGHTS, _TILTS)), key=lambda each: each[0]
    )[1]

    def misfit(affine: np.ndarray) -> np.ndarray:
        errors = (_shown(small_tile, cv2.transform(pixel_grid(size), affine.reshape(2, 3))) - template) * weights[
            ..., None
        ]
        # Along a band of even colour nothing holds the map, and it must not run off.
        return np.r_[errors.ravel(), 0.2 * (affine - rough.ravel())[[0, 1, 3, 4]]]

    steps = np.tile([0.01, 0.01, 0.25], 2)

    def slopes(affine: np.ndarray) -> np.ndarray:
        return np.column_stack([misfit(affine + step) - misfit(affine - step) for step in np.diag(steps)]) / (2 * steps)

    fitted = least_squares(misfit, rough.ravel(), slopes, x_scale=steps, max_nfev=20).x.reshape(2, 3)
    return (
        _rescaling(size_of(small_tile), size_of(tile))
        @ np.vstack([fitted, (0, 0, 1)])
        @ _rescaling(size_of(known), size)
    )[:2]


def _slid(
    tile: Picture, template: Picture, weights: np.ndarray, stretch: float, tilt: float
) -> tuple[float, np.ndarray]:
    """The least error of the template, stretched and tilted, anywhere along the backdrop, and its map there."""
    (width, height), shear = size_of(template), np.array([[1, 0, 0], [tilt, stretch, 0]])
    corners = cv2.transform(np.array([[[0, 0], [width, 0], [0, height], [width, height]]], np.float32), shear)[0]
    shear[1, 2] = -corners[:, 1].min()
    size = width, int(np.ptp(corners[:, 1])) + 1
    template, weights = (cv2.warpAffine(each, shear, size) for each in (template, weights))
    # The search stops short of the sky's mirror images, which are upside down.
    above = size[1] * 2 // 3
    field = pixel_grid((2 * tile.shape[1] + width, above + len(tile) // 2 + size[1])) - np.array([0, above], np.float32)
    errors = cv2.matchTemplate(_shown(tile, field), template, cv2.TM_SQDIFF, mask=weights)
    error, _, (x, y), _ = cv2.minMaxLoc(errors)
    shear[:, 2] += x, y - above
    return error / (float((weights**2).sum()) + 1e-6), shear


def _rescaling(old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    """From pixel centres at one size to those at another."""
    across, down = np.divide(new, old)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
