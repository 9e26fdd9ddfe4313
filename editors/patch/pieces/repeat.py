"""A swatch made into a tile that repeats without seams, and that tile seen through a chart."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from editors.base import Mask, Matte, Picture
from editors.light.linear import to_linear, to_srgb
from editors.pixels.filters import blur, luminance, pixel_grid, resize, scaled, size_of

_SEARCH_SIDE = 320
_LEAST_OVERLAP, _LEAST_KEPT = 1 / 12, 0.3
"""As shares of the swatch's side: the room for a seam, and the shortest repeat."""
_PREFER_LONG = 0.25
"""How much worse a seam may be for keeping all of the swatch rather than none."""
_FINEST_LEVEL = 4
"""The side, in pixels, of the most averaged copy of a tile."""


def largest_patch(mask: Mask) -> tuple[slice, slice]:
    """The rows and columns of a large, roughly square rectangle inside the mask."""
    if mask.all():
        return slice(None), slice(None)
    best, most = (slice(None), slice(None)), 0.0
    for stretch in (0.6, 0.8, 1, 1.25, 1.67):
        size = max(1, round(mask.shape[1] / stretch)), mask.shape[0]
        room = cv2.distanceTransform(np.pad(resize(mask, size), 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
        _, radius, _, (x, y) = cv2.minMaxLoc(room)
        if radius * radius * stretch > most:
            most, half = radius * radius * stretch, int(radius) - 1
            best = slice(y - half, y + half + 1), slice(round((x - half) * stretch), round((x + half + 1) * stretch))
    return best


def regularity(swatch: Picture) -> float:
    """How alike a swatch is to itself one repeat on, beyond how alike it is half a repeat on: from 0 to about 2."""
    grey = luminance(resize(swatch, scaled(size_of(swatch), min(1, _SEARCH_SIDE / max(swatch.shape)))))
    if min(grey.shape) < 16:
        return 0.0
    grey = blur(grey, 0.6) - blur(grey, min(grey.shape) / 8)
    down, across = (side // 4 for side in grey.shape)
    alike = cv2.matchTemplate(grey, grey[down:-down, across:-across], cv2.TM_CCOEFF_NORMED)
    shifts = pixel_grid(size_of(alike)) - np.array([across, down], np.float32)
    halfway = cv2.remap(alike, shifts / 2 + np.array([across, down], np.float32), None, cv2.INTER_LINEAR)
    return float(np.minimum(alike - halfway, 2 * alike).max())


class Tile:
    def __init__(self, swatch: Picture) -> None:
        tile = _closed(_closed(_evenly_lit(swatch)).swapaxes(0, 1)).swapaxes(0, 1)
        self._levels = [to_linear(np.ascontiguousarray(tile))]
        while min(self._levels[-1].shape[:2]) >= 2 * _FINEST_LEVEL:
            soft = gaussian_filter(self._levels[-1], 0.7, mode="wrap", axes=(0, 1))
            self._levels.append(resize(soft, scaled(size_of(soft), 0.5)))

    @property
    def linear(self) -> Picture:
        """One repeat, in linear light."""
        return self._levels[0]

    def at(self, places: np.ndarray, wrapped: bool = False) -> Picture:
        """The tile at each x and y, averaged over as much of it as a pixel covers. `wrapped` ones jump by repeats."""
        size = np.array(size_of(self._levels[0]), np.float32)
        steps = np.gradient(np.pad(places, ((1, 1), (1, 1), (0, 0)), "edge"), axis=(0, 1))
        down, across = (np.ascontiguousarray(each[1:-1, 1:-1]) for each in steps)
        if wrapped:
            # These steps are halves of those over two pixels.
            down, across = (each - size / 2 * np.round(2 * each / size) for each in (down, across))
        footprint = np.maximum(*(cv2.magnitude(*cv2.split(each)) for each in (down, across)))
        # Four samples a pixel keep lines crisp that one sample of a coarser copy would blur.
        wanted = np.clip(np.log2(np.maximum(footprint / 1.6, 1)), 0, len(self._levels) - 1)
        total = np.zeros((*footprint.shape, 3), np.float32)
        method = cv2.INTER_CUBIC if np.median(footprint) < 1 else cv2.INTER_LINEAR
        for number in range(int(wanted.min()), int(np.ceil(wanted.max())) + 1):
            level, weight = self._levels[number], np.maximum(1 - np.abs(wanted - number), 0) / 4
            zoom = np.array(size_of(level), np.float32) / size
            centres = np.mod(places, size) * zoom - np.float32(0.5)
            for offset in (down + across, down - across):
                for sign in (np.float32(0.25), np.float32(-0.25)):
                    seen = cv2.remap(level, centres + sign * zoom * offset, None, method, borderMode=cv2.BORDER_WRAP)
                    total += seen * weight[..., None]
        return to_srgb(total)


def _evenly_lit(swatch: Picture) -> Picture:
    """Without a slope of light across it, which would show as a grid once it repeats."""
    linear = to_linear(swatch)
    small = np.log(resize(linear, (32, 32)) + np.float32(0.01))
    x, y = cv2.split(pixel_grid((32, 32)) / 15.5 - 1)
    terms = np.dstack([x, y, x * y, x * x - 1 / 3, y * y - 1 / 3]).reshape(-1, 5)
    logs = small.mean(-1).ravel() - small.mean()
    slope = terms @ np.linalg.lstsq(terms, logs, rcond=None)[0]
    # A bold print has a slope of its own, by where it happens to be cut.
    slope *= min(1, 6 * slope.var() / (logs.var() + 1e-9))
    return to_srgb(linear * np.exp(-resize(slope.reshape(32, 32), size_of(swatch)))[..., None])


def _closed(swatch: Picture) -> Picture:
    """As many columns as make it repeat best, with the next ones quilted over the first (Efros and Freeman, 2001)."""
    width = swatch.shape[1]
    overlap = int(width * _LEAST_OVERLAP)
    if overlap < 3:
        return np.hstack([swatch, swatch[:, ::-1]])
    rows = blur(np.ascontiguousarray(swatch[:: len(swatch) // _SEARCH_SIDE + 1]), 0.7)
    # The strip that is compared lies clear of the edge, where a photo may show a border.
    best: tuple[float, int, int] = np.inf, 0, width - overlap
    for first in (0, overlap, 2 * overlap):
        strip = np.ascontiguousarray(rows[:, first : first + overlap])
        errors = np.sqrt(np.maximum(cv2.matchTemplate(rows, strip, cv2.TM_SQDIFF)[0], 0) / strip.size)
        periods = np.arange(len(errors)) - first
        costs = np.where(
            periods >= _LEAST_KEPT * width, (errors + 0.004) * (1 - _PREFER_LONG * periods / width), np.inf
        )
        best = min(best, (float(costs.min()), first, int(periods[costs.argmin()])))
    _, first, period = best
    tile, beyond = swatch[:, first : first + period].copy(), swatch[:, first + period :][:, :overlap]
    share = _left_of_seam(((tile[:, :overlap] - beyond) ** 2).sum(-1))
    tile[:, :overlap] += share[..., None] * (beyond - tile[:, :overlap])
    return tile


def _left_of_seam(errors: Matte) -> Matte:
    """1 to the left of the cheapest path from top to bottom, and 0 to its right."""
    totals = errors.copy()
    for row in range(1, len(totals)):
        above = np.pad(totals[row - 1], 1, "edge")
        totals[row] += np.minimum(np.minimum(above[:-2], above[2:]), above[1:-1])
    path = [int(totals[-1].argmin())]
    for row in totals[-2::-1]:
        first = max(path[-1] - 1, 0)
        path.append(first + int(row[first : path[-1] + 2].argmin()))
    return blur((np.arange(errors.shape[1]) <= np.array(path[::-1])[:, None]).astype(np.float32), 0.8)
