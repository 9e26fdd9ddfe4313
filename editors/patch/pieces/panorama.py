"""Scenery, such as a sky, laid on in one piece and continued without a seam as the camera pans.

The reference is mirrored at its edges, which makes it an endless backdrop.
"""

import cv2
import numpy as np
from scipy import ndimage

from editors.base import Mask, Picture
from editors.filters import blur, depth, fill, luminance, pixel_grid, ramp, resize, sample, scaled, size_of
from editors.flow import dense_flow
from editors.patch.light import core

_SEARCH_WIDTH = 96
_FLOW_WIDTH = 480
_HEIGHTS = np.geomspace(0.7, 1.4, 9)
"""The horizon rises and falls, so earlier views may have stretched the reference more or less than this one would."""


def backdrop(paint: Picture, scale: float, mask: Mask, start: Picture, settled: Mask) -> Picture:
    """The reference behind a mask, in line with the settled pixels of `start` if there are enough."""
    size, (x, y, *extent) = size_of(mask), cv2.boundingRect(mask.view(np.uint8))
    stretch = np.divide(extent, size_of(paint))
    # Past a factor of two in shape, the reference is cropped instead of stretched.
    zoom = scale * np.maximum(stretch, stretch.max() / 2)
    # Flow drifts, so what counts is how the settled part looks where it meets the new.
    beside = settled & mask & (depth(settled | ~mask) < 0.2 * size[0])
    if beside.mean() < 0.02:
        return _shown(paint, zoom, pixel_grid(size) - np.array([x, y], np.float32))
    zoom, corner = _found_in(paint, zoom, start, beside)
    places = pixel_grid(size) + corner
    working = scaled(size, min(1.0, _FLOW_WIDTH / size[0]))
    shown = _shown(paint, zoom, places)
    greys = [(np.clip(luminance(resize(each, working)), 0, 1) * 255).astype(np.uint8) for each in (start, shown)]
    remainder = blur(fill(dense_flow(*greys), core(resize(settled & mask, working), 6)), working[0] / 80)
    shown = _shown(paint, zoom, places + resize(remainder, size) * np.float32(size[0] / working[0]))
    return _eased(shown, start, settled & mask)


def _eased(picture: Picture, start: Picture, settled: Mask) -> Picture:
    """Whatever misfit is left becomes a dissolve: the settled part is mirrored out over its edge, and fades."""
    distance, nearest = ndimage.distance_transform_edt(~settled, return_indices=True)
    mirrored = sample(start, 2 * np.dstack(nearest[::-1]).astype(np.float32) - pixel_grid(size_of(settled)))
    return picture + ramp(distance.astype(np.float32), settled.shape[1] / 20, 0)[..., None] * (mirrored - picture)


def _shown(paint: Picture, zoom: np.ndarray, places: np.ndarray) -> Picture:
    tile = resize(paint, scaled(zoom * size_of(paint), 1), cv2.INTER_CUBIC)
    return np.maximum(cv2.remap(tile, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), 0)


def _found_in(paint: Picture, zoom: np.ndarray, start: Picture, known: Mask) -> tuple[np.ndarray, np.ndarray]:
    """The zoom, and the place of the picture's corner on the backdrop, at which the known pixels fit best."""
    shrink = min(1.0, _SEARCH_WIDTH / known.shape[1])
    small = scaled(size_of(known), shrink)
    template, weights = resize(start, small), resize(known.astype(np.float32), small)
    above = small[1] // 2
    found = []
    for stretch in _HEIGHTS:
        trial = zoom * (1, stretch)
        width, height = scaled(trial * size_of(paint), shrink)
        field = pixel_grid((2 * width + small[0], height + 2 * small[1])) - np.array([0, above], np.float32)
        errors = cv2.matchTemplate(_shown(paint, trial * shrink, field), template, cv2.TM_SQDIFF, mask=weights)
        # A sky upside down is no match.
        error, _, (x, y), _ = cv2.minMaxLoc(errors[: above + height // 2 + 1])
        found.append(
            (error, trial, np.array([x * size_of(paint)[0] * trial[0] / width, (y - above) / shrink], np.float32))
        )
    return min(found, key=lambda each: each[0])[1:]
