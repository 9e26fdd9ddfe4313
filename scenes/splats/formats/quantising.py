"""Numbers as bytes, and the orders and palettes that make them compress."""

import numpy as np
from scipy.cluster.vq import vq
from scipy.special import expit, logit

SUREST = 20.0
"""The largest logit or logarithm that is kept: readers make NaN of infinities."""
_ROUNDS = 5
_SAMPLES_A_CENTRE = 64
_CHUNK = 1 << 15
"""Rows that are compared with all centres at once."""
_MORTON_BITS = 21
"""For each axis: three of them fill a 64-bit integer."""


def as_bytes(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, rounded."""
    return np.rint(values.clip(0, 1) * 255).astype(np.uint8)


def opacity_bytes(logits: np.ndarray) -> np.ndarray:
    return as_bytes(expit(logits))


def opacity_logits(stored: np.ndarray) -> np.ndarray:
    return logit(stored / np.float32(255)).clip(-SUREST, SUREST)


def morton_order(points: np.ndarray) -> np.ndarray:
    """An order in which neighbours in space are mostly neighbours."""
    low, span = points.min(axis=0), np.ptp(points, axis=0).max() or 1
    cells = ((points - low) / np.float64(span) * (2**_MORTON_BITS - 1)).astype(np.int64)
    # Each byte with two zeros after every bit.
    spread = sum((np.arange(256) >> bit & 1) << 3 * bit for bit in range(8))
    codes = np.zeros(len(points), np.int64)
    for axis in range(3):
        for shift in range(0, _MORTON_BITS, 8):
            codes |= np.take(spread, cells[:, axis] >> shift & 255) << 3 * shift + axis
    return codes.argsort(kind="stable")


def codebook_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """256 rising levels, and each value's nearest. Half go where values are many, and half cover the rare ones."""
    sample = values.ravel()[:: values.size // (1 << 18) | 1]
    common, even = np.quantile(sample, (np.arange(128) + 0.5) / 128), np.linspace(values.min(), values.max(), 128)
    levels = np.sort(np.concatenate([common, even])).astype(np.float32)
    return levels, np.searchsorted((levels[1:] + levels[:-1]) / 2, values).astype(np.uint8)


def palette_of(rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` typical rows, and which stands for each row.

    k-means in two levels compares a row with twice the square root of `size` centres, instead of with all of them.
    """
    generator = np.random.default_rng(0)
    branches = int(np.sqrt(size))
    coarse = _clustered(rows, branches, generator)[1]
    palette, labels, taken = [], np.empty(len(rows), np.int64), 0
    for branch in np.unique(coarse):
        members = np.flatnonzero(coarse == branch)
        centres, own = _clustered(rows[members], 1 + (size - branches) * len(members) // len(rows), generator)
        labels[members] = taken + own
        palette.append(centres)
        taken += len(centres)
    return np.concatenate(palette), labels


def _clustered(rows: np.ndarray, count: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    sample = rows[generator.permutation(len(rows))[: _SAMPLES_A_CENTRE * count]]
    # Untrained harmonics are all zero, and equal centres would only cost time.
    centres = np.unique(sample[:count], axis=0)
    for _ in range(_ROUNDS):
        nearest, sums = _nearest(sample, centres), np.zeros_like(centres)
        np.add.at(sums, nearest, sample)
        sizes = np.bincount(nearest, minlength=len(centres))
        centres = sums[sizes > 0] / sizes[sizes > 0, None].astype(np.float32)
    return centres, _nearest(rows, centres)


def _nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    step = max(1, _CHUNK * 256 // max(len(centres), 256))
    return np.concatenate([vq(rows[at : at + step], centres, False)[0] for at in range(0, len(rows), step)])
