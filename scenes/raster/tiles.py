"""Which ellipses touch which tile of the picture, nearest first."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from scenes.raster.project import OPACITY, A, B, C, X, Y

BLOCK = 4
"""A block of 4 x 4 pixels is composited at once."""
BLOCKS = 8
TILE = BLOCK * BLOCKS
MIN_ALPHA = 1 / 255


class Tiles(NamedTuple):
    order: np.ndarray
    """The visible ellipses, nearest first."""
    ellipses: np.ndarray
    """Their rows in that order, with centres counted from the window's corner."""
    bounds: np.ndarray
    """The blocks that each can colour: x0, y0, x1, y1."""
    starts: np.ndarray
    """Where each tile's part of `members` begins."""
    members: np.ndarray
    width: int
    height: int


def bin_ellipses(
    ellipses: np.ndarray, depths: np.ndarray, radii: np.ndarray, window: tuple[int, int, int, int]
) -> Tiles:
    x0, y0, x1, y1 = map(int, window)
    keys = _depth_keys(ellipses, depths, radii)
    keys.sort()
    order = keys.astype(np.int32)
    rows, bounds, starts, members = _bin(ellipses, radii, order, (x0, y0, x1, y1))
    return Tiles(order, rows, bounds, starts, members, x1 - x0, y1 - y0)


@njit(cache=True)
def _depth_keys(ellipses: np.ndarray, depths: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Depth above index in one integer: positive floats sort as their bits do, and a plain sort beats an argsort."""
    bits, keys, count = depths.view(np.int32), np.empty(len(radii), np.int64), 0
    for i in range(len(radii)):
        keys[count] = np.int64(bits[i]) << 32 | i
        count += (radii[i] > 0) & (ellipses[i, OPACITY] >= MIN_ALPHA)
    return keys[:count]


@njit(fastmath=True, inline="always")
def _span(centre: float, reach: float, radius: float, low: int, high: int) -> tuple[int, int]:
    """The blocks along one axis with a pixel centre within reach."""
    # gsplat draws nothing outside the 16-pixel tiles that three deviations touch.
    first = max(np.ceil(centre - reach - 0.5), np.floor((centre - radius) / 16) * 16, low)
    end = min(np.floor(centre + reach + 0.5), np.ceil((centre + radius) / 16) * 16, high)
    return (int(first - low) // BLOCK, (int(end - low) + BLOCK - 1) // BLOCK) if first < end else (0, 0)


@njit(cache=True, fastmath=True, error_model="numpy")
def _bin(ellipses: np.ndarray, radii: np.ndarray, order: np.ndarray, window: tuple[int, int, int, int]) -> tuple:
    x0, y0, x1, y1 = window
    across, down = (x1 - x0 + TILE - 1) // TILE, (y1 - y0 + TILE - 1) // TILE
    # Gathering in a loop of its own lets the processor overlap the cache misses.
    rows, reach = np.empty((len(order), ellipses.shape[1]), np.float32), radii[order]
    for n, i in enumerate(order):
        for column in range(ellipses.shape[1]):
            rows[n, column] = ellipses[i, column]

    bounds, starts = np.empty((len(order), 4), np.int32), np.zeros(across * down + 1, np.int64)
    for n in range(len(order)):
        a, b, c = np.float64(rows[n, A]), np.float64(rows[n, B]), np.float64(rows[n, C])
        level = 2 * math.log(rows[n, OPACITY] * np.float32(1.001 / MIN_ALPHA)) / max(a * c - b * b, 1e-30)
        left, right = _span(rows[n, X], math.sqrt(level * c), reach[n], x0, x1)
        top, bottom = _span(rows[n, Y], math.sqrt(level * a), reach[n], y0, y1)
        bounds[n, 0], bounds[n, 1], bounds[n, 2], bounds[n, 3] = left, top, right, bottom
        rows[n, X] -= x0
        rows[n, Y] -= y0
        for y in range(top // BLOCKS, (bottom + BLOCKS - 1) // BLOCKS):
            for x in range(left // BLOCKS, (right + BLOCKS - 1) // BLOCKS):
                starts[y * across + x + 1] += 1

    starts = np.cumsum(starts)
    members, ends = np.empty(starts[-1], np.int32), starts.copy()
    for n in range(len(order)):
        for y in range(bounds[n, 1] // BLOCKS, (bounds[n, 3] + BLOCKS - 1) // BLOCKS):
            for x in range(bounds[n, 0] // BLOCKS, (bounds[n, 2] + BLOCKS - 1) // BLOCKS):
                members[ends[y * across + x]] = n
                ends[y * across + x] += 1
    return rows, bounds, starts, members
