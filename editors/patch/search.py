"""PatchMatch (Barnes et al., 2009) and voting, compiled.

A field gives, for target patches whose centres are `stride` pixels apart, the centre of a patch in the atlas.
Target arrays are padded by the patch radius, so a patch's corner there is its centre in the picture.
"""

import numpy as np
from numba import njit

RADIUS = 3
SIDE = 2 * RADIUS + 1
CHANNELS = 4
"""Three of colour and one of structure: a row of a patch is one contiguous run."""
_RUN = SIDE * CHANNELS


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _cost(patch, weights, guide, atlas, atlas_guides, toll, y, x, limit):  # type: ignore[no-untyped-def]
    total = toll[y, x]
    other = atlas_guides[y, x]
    for channel in range(len(guide)):
        difference = guide[channel] - other[channel]
        total += difference * difference
    if total >= limit:
        return total
    for row in range(SIDE):
        run = atlas[y - RADIUS + row, (x - RADIUS) * CHANNELS :]
        for item in range(_RUN):
            difference = patch[row, item] - run[item]
            total += weights[row, item] * difference * difference
    return total


@njit(cache=True, fastmath=True, nogil=True)
def improve(
    field: np.ndarray,
    active: np.ndarray,
    stride: int,
    target: np.ndarray,
    weights: np.ndarray,
    guides: np.ndarray,
    atlas: np.ndarray,
    atlas_guides: np.ndarray,
    toll: np.ndarray,
    reach: int,
    seed: int,
) -> None:
    """A forward and a backward sweep, in place. `toll` is each atlas patch's own cost, huge if it may not be used."""
    np.random.seed(seed)
    rows, columns = active.shape
    height, width = toll.shape
    patch, patch_weights = np.empty((SIDE, _RUN), np.float32), np.empty((SIDE, _RUN), np.float32)
    for step in (1, -1):
        for number in range(rows * columns):
            row, column = divmod(number if step > 0 else rows * columns - 1 - number, columns)
            if not active[row, column]:
                continue
            top, left = row * stride, column * stride * CHANNELS
            for line in range(SIDE):
                for item in range(_RUN):
                    patch[line, item] = target[top + line, left + item]
                    patch_weights[line, item] = weights[top + line, left + item]
            guide = guides[row, column]
            best_y, best_x = field[row, column, 0], field[row, column, 1]
            best = np.float32(1e30)
            radius, trial = reach, 0
            while radius >= 1:
                y, x = best_y, best_x
                if trial == 1 and 0 <= row - step < rows:
                    y, x = field[row - step, column, 0] + step * stride, field[row - step, column, 1]
                elif trial == 2 and 0 <= column - step < columns:
                    y, x = field[row, column - step, 0], field[row, column - step, 1] + step * stride
                elif trial > 2:
                    y += int(np.floor(np.random.random() * (2 * radius + 1))) - radius
                    x += int(np.floor(np.random.random() * (2 * radius + 1))) - radius
                    radius //= 2
                trial += 1
                y, x = min(max(y, RADIUS), height - 1 - RADIUS), min(max(x, RADIUS), width - 1 - RADIUS)
                if trial > 1 and y == best_y and x == best_x:
                    continue
                cost = _cost(patch, patch_weights, guide, atlas, atlas_guides, toll, y, x, best)
                if cost < best:
                    best, best_y, best_x = cost, y, x
            field[row, column, 0], field[row, column, 1] = best_y, best_x


@njit(cache=True, fastmath=True, nogil=True)
def vote(
    field: np.ndarray,
    active: np.ndarray,
    stride: int,
    atlas: np.ndarray,
    height: int,
    width: int,
    zoom: float,
    sigma: float,
) -> np.ndarray:
    """The matched patches under a Gaussian window, and their total weight as a last channel.

    `atlas` and the result may be `zoom` times the resolution at which the field was found.
    """
    channels = atlas.shape[2]
    total = np.zeros((height, width, channels + 1), np.float32)
    radius = int(np.ceil(min(RADIUS, 2.2 * sigma + 0.5) * zoom))
    window = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma * zoom)) ** 2).astype(np.float32)
    for row in range(active.shape[0]):
        for column in range(active.shape[1]):
            if not active[row, column]:
                continue
            y, x = int((row * stride + 0.5) * zoom), int((column * stride + 0.5) * zoom)
            down = round((field[row, column, 0] - row * stride) * zoom)
            across = round((field[row, column, 1] - column * stride) * zoom)
            for v in range(max(y - radius, 0, -down), min(y + radius + 1, height, atlas.shape[0] - down)):
                for u in range(max(x - radius, 0, -across), min(x + radius + 1, width, atlas.shape[1] - across)):
                    weight = window[v - y + radius] * window[u - x + radius]
                    for channel in range(channels):
                        total[v, u, channel] += weight * atlas[v + down, u + across, channel]
                    total[v, u, channels] += weight
    return total
