"""Front-to-back alpha compositing of ellipses, tile by tile, and its gradients.

A picture has five channels: the ellipses' four values, weighted, then alpha. No result depends on the thread count.
"""

import math
from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

from scenes.raster.lanes import WIDTH, any_lane, exp2, filled, load, magnitude, store, total, where
from scenes.raster.project import COLUMNS, OPACITY, VALUES, A, B, C, X, Y
from scenes.raster.tiles import BLOCK, BLOCKS, MIN_ALPHA, TILE, Tiles

CHANNELS = 5
_MAX_ALPHA = 0.999
_MIN_LIGHT = 1e-4
_LOG2_E = np.float32(math.log2(math.e))
# A block's state is a few rows of sixteen pixels: the channels, the light that still passes, and what lies behind.
_LIGHT, _BEHIND, _ROWS = 5, 6, 7
_CENTRES = (np.stack(np.divmod(np.arange(WIDTH), BLOCK))[::-1] + 0.5).astype(np.float32).copy()
_inline = njit(inline="always", error_model="numpy")


def composite(tiles: Tiles) -> np.ndarray:
    picture = np.empty((tiles.height, tiles.width, CHANNELS), np.float32)
    _forward(tiles.ellipses, tiles.bounds, tiles.starts, tiles.members, picture, get_num_threads())
    return picture


def composite_backward(tiles: Tiles, picture: np.ndarray, pull: np.ndarray, count: int) -> np.ndarray:
    """The gradients of all `count` ellipses, then two more columns: each centre's absolute gradients, summed."""
    shares = np.zeros((len(tiles.members), COLUMNS + 2), np.float32)
    _backward(tiles.ellipses, tiles.bounds, tiles.starts, tiles.members, picture, pull, shares, get_num_threads())
    grads = np.zeros((count, COLUMNS + 2), np.float32)
    _add_up(shares, tiles.members, tiles.order, grads)
    return grads


@njit(cache=True)
def _add_up(shares: np.ndarray, members: np.ndarray, order: np.ndarray, grads: np.ndarray) -> None:
    for at, member in enumerate(members):
        for column in range(COLUMNS + 2):
            grads[order[member], column] += shares[at, column]


@_inline
def _place(y: int, x: int) -> tuple[int, int]:
    """The first row and the lane of a tile's pixel."""
    return ((y >> 2) * BLOCKS + (x >> 2)) * _ROWS, (y & 3) * BLOCK + (x & 3)


@_inline
def _extent(tile: int, picture: np.ndarray) -> tuple[int, int, int, int]:
    top, left = divmod(tile, (picture.shape[1] + TILE - 1) // TILE)
    return top * TILE, left * TILE, min(TILE, picture.shape[0] - top * TILE), min(TILE, picture.shape[1] - left * TILE)


@_inline
def _is_dark(state: np.ndarray) -> bool:
    light = filled(0)
    for block in range(BLOCKS * BLOCKS):
        light += load(state, block * _ROWS + _LIGHT)
    return not any_lane(light > 0)


@_inline
def _blocks(bounds: np.ndarray, i: int, top: int, left: int) -> tuple[int, int, int, int]:
    x, y = left // BLOCK, top // BLOCK
    x0, y0, x1, y1 = bounds[i, 0] - x, bounds[i, 1] - y, bounds[i, 2] - x, bounds[i, 3] - y
    return max(x0, 0), max(y0, 0), min(x1, BLOCKS), min(y1, BLOCKS)


@_inline
def _values(ellipses: np.ndarray, i: int) -> tuple[float, float, float, float]:
    return ellipses[i, VALUES], ellipses[i, VALUES + 1], ellipses[i, VALUES + 2], ellipses[i, VALUES + 3]


@_inline
def _blend(power: Any, opacity: float, light: Any) -> tuple[Any, Any, Any]:
    """An ellipse's alpha, its weight and the light left. A pixel that it would all but close is finished without it."""
    alpha = exp2(where(power > -16, power, -16)) * opacity
    alpha = where(alpha < MIN_ALPHA, 0, where(alpha < _MAX_ALPHA, alpha, _MAX_ALPHA))
    weight = alpha * light
    left = light - weight
    return alpha, where(left > _MIN_LIGHT, weight, 0), where(left > _MIN_LIGHT, left, 0)


@njit(cache=True, parallel=True)
def _forward(ellipses: Any, bounds: Any, starts: Any, members: Any, picture: Any, threads: int) -> None:
    # Neighbouring tiles cost about the same, so dealing them out in turn balances the threads.
    for thread in prange(threads):
        for tile in range(thread, len(starts) - 1, threads):
            _forward_tile(ellipses, bounds, members[starts[tile] : starts[tile + 1]], picture, tile)


@njit(error_model="numpy")
def _forward_tile(ellipses: Any, bounds: Any, members: Any, picture: Any, tile: int) -> None:
    top, left, height, width = _extent(tile, picture)
    state = np.zeros((BLOCKS * BLOCKS * _ROWS, WIDTH), np.float32)
    for y in range(height):
        for x in range(width):
            row, lane = _place(y, x)
            state[row + _LIGHT, lane] = 1
    for at, i in enumerate(members):
        if at % 128 == 127 and _is_dark(state):
            break
        x0, y0, x1, y1 = _blocks(bounds, i, top, left)
        across, down = load(_CENTRES, 0) + left - ellipses[i, X], load(_CENTRES, 1) + top - ellipses[i, Y]
        a, b, c = filled(ellipses[i, A]), filled(ellipses[i, B]), filled(ellipses[i, C])
        a, b, c, opacity = a * (-_LOG2_E / 2), b * -_LOG2_E, c * (-_LOG2_E / 2), ellipses[i, OPACITY]
        values = _values(ellipses, i)
        for y in range(y0, y1):
            dy = down + y * BLOCK
            linear, constant = b * dy, c * dy * dy
            for x in range(x0, x1):
                row, dx = (y * BLOCKS + x) * _ROWS, across + x * BLOCK
                _, weight, light = _blend((a * dx + linear) * dx + constant, opacity, load(state, row + _LIGHT))
                store(state, row + _LIGHT, light)
                for channel in range(4):
                    store(state, row + channel, load(state, row + channel) + weight * values[channel])
                store(state, row + 4, load(state, row + 4) + weight)
    for y in range(height):
        for x in range(width):
            row, lane = _place(y, x)
            for channel in range(CHANNELS):
                picture[top + y, left + x, channel] = state[row + channel, lane]


@njit(cache=True, parallel=True)
def _backward(
    ellipses: Any, bounds: Any, starts: Any, members: Any, picture: Any, pull: Any, shares: Any, threads: int
) -> None:
    for thread in prange(threads):
        for tile in range(thread, len(starts) - 1, threads):
            first, end = starts[tile], starts[tile + 1]
            _backward_tile(ellipses, bounds, members[first:end], picture, pull, shares[first:end], tile)


@njit(error_model="numpy")
def _backward_tile(ellipses: Any, bounds: Any, members: Any, picture: Any, pull: Any, shares: Any, tile: int) -> None:
    """Walks front to back as the forward pass does: what lies behind an ellipse is the whole less what came before."""
    top, left, height, width = _extent(tile, picture)
    state = np.zeros((BLOCKS * BLOCKS * _ROWS, WIDTH), np.float32)
    for y in range(height):
        for x in range(width):
            row, lane = _place(y, x)
            whole, pulled = np.float32(0), False
            for channel in range(CHANNELS):
                gradient = state[row + channel, lane] = pull[top + y, left + x, channel]
                whole += gradient * picture[top + y, left + x, channel]
                pulled |= gradient != 0
            state[row + _BEHIND, lane], state[row + _LIGHT, lane] = whole, pulled
    for at, i in enumerate(members):
        if at % 128 == 0 and _is_dark(state):
            break
        x0, y0, x1, y1 = _blocks(bounds, i, top, left)
        across, down = load(_CENTRES, 0) + left - ellipses[i, X], load(_CENTRES, 1) + top - ellipses[i, Y]
        a, b, c, opacity = filled(ellipses[i, A]), filled(ellipses[i, B]), filled(ellipses[i, C]), ellipses[i, OPACITY]
        a2, b2, c2 = a * (-_LOG2_E / 2), b * -_LOG2_E, c * (-_LOG2_E / 2)
        values = _values(ellipses, i)
        d_x = d_y = d_a = d_b = d_c = d_power = abs_x = abs_y = d_0 = d_1 = d_2 = d_3 = filled(0)
        for y in range(y0, y1):
            dy = down + y * BLOCK
            linear, constant = b2 * dy, c2 * dy * dy
            for x in range(x0, x1):
                row, dx = (y * BLOCKS + x) * _ROWS, across + x * BLOCK
                alpha, weight, light = _blend((a2 * dx + linear) * dx + constant, opacity, load(state, row + _LIGHT))
                g0, g1, g2, g3 = load(state, row), load(state, row + 1), load(state, row + 2), load(state, row + 3)
                own = (
                    load(state, row + 4) + g0 * values[0] + g1 * values[1] + g2 * values[2] + g3 * values[3]
                ) * weight
                behind = load(state, row + _BEHIND) - own
                store(state, row + _LIGHT, light)
                store(state, row + _BEHIND, behind)
                # The gradient of log(alpha).
                g = where((weight > 0) & (alpha < _MAX_ALPHA), own - behind * alpha / (1 - alpha), 0)
                gx, gy = g * dx, g * dy
                push_x, push_y = a * gx + b * gy, b * gx + c * gy
                d_x, d_y, abs_x, abs_y = (
                    d_x + push_x,
                    d_y + push_y,
                    abs_x + magnitude(push_x),
                    abs_y + magnitude(push_y),
                )
                d_a, d_b, d_c, d_power = d_a + gx * dx, d_b + gx * dy, d_c + gy * dy, d_power + g
                d_0, d_1, d_2, d_3 = d_0 + weight * g0, d_1 + weight * g1, d_2 + weight * g2, d_3 + weight * g3
        shares[at, X], shares[at, Y], shares[at, OPACITY] = total(d_x), total(d_y), total(d_power) / opacity
        shares[at, A], shares[at, B], shares[at, C] = total(d_a * -0.5), -total(d_b), total(d_c * -0.5)
        shares[at, VALUES], shares[at, VALUES + 1] = total(d_0), total(d_1)
        shares[at, VALUES + 2], shares[at, VALUES + 3] = total(d_2), total(d_3)
        shares[at, COLUMNS], shares[at, COLUMNS + 1] = total(abs_x), total(abs_y)
