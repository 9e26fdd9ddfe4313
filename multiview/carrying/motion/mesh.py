"""Motion as a mesh: a thin plate that is fitted to two pictures of a surface, and breaks where it would bend sharply.

Only the subject's own pixels count, so neither its background nor what passes in front of it drags it along. Where it
has no texture, or is hidden, the plate goes on straight.
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np
from jaxtyping import Float32
from scipy.linalg import solveh_banded

from editors.base import Mask, Matte
from editors.pixels.filters import fill, pixel_grid, ramp, sample, size_of

Shift = Float32[np.ndarray, "height width 2"]
"""For each cell of a frame's box, how many cells away the same point is in another frame."""
Stencil = tuple[tuple[int, int, float], ...]
"""Rows down, columns across and factor of each node in a difference."""

_NODES, _MOST_ACROSS, _CLOSEST = 26, 48, 4
"""Nodes along the side of a square box, and along any side; and the fewest cells between two."""
_BENDS: tuple[Stencil, ...] = (
    ((0, 0, 1), (0, 1, -2), (0, 2, 1)),
    ((0, 0, 1), (1, 0, -2), (2, 0, 1)),
    ((0, 0, 1.4), (0, 1, -1.4), (1, 0, -1.4), (1, 1, 1.4)),
)
_STRETCHES: tuple[Stencil, ...] = ((0, 0, -1), (0, 1, 1)), ((0, 0, -1), (1, 0, 1))
_BESIDE = 0.03
"""The plate's stiffness beside the subject, over that on it. Two legs then don't hold each other."""
_NOISE = 0.012
"""Of the logarithm of brightness, in a cell."""
_TREMBLE = 0.15, 0.25
"""The root mean square of a bend, in cells, at which it is all noise, and at which it is all motion."""
_WINDOW = 7
"""The side, in cells, over which two pictures' likeness is judged and their difference in light is taken off."""


@dataclass(frozen=True)
class Plate:
    stiffness: float
    """Against bending, where a cell of sharp texture holds with about 1."""
    tension: float
    """Against stretching and turning, which a sliver or a blank surface says little of."""
    breaks_at: float
    """The bend, in cells over two nodes, at which half of the stiffness is gone."""
    doubt: float
    """How many cells from the guess the plate must be to half ignore it."""
    likeness: tuple[float, float]
    """The correlations at which the pictures begin to count, and count in full."""
    rounds: int


@dataclass(frozen=True)
class Pair:
    """Two pictures of a surface, as logarithms, with how much each cell is that surface alone."""

    here: Matte
    here_cover: Matte
    there: Matte
    there_cover: Matte
    unmoved: Shift
    """Each cell's place there, if it has not moved."""

    def compared(self, shift: Shift) -> tuple[Matte, Matte, Matte]:
        """The detail here, the detail that a shift brings from there, and where both are of the surface."""
        places = self.unmoved + shift
        shared = self.here_cover * cv2.remap(self.there_cover, places, None, cv2.INTER_LINEAR)
        own, brought = (each - _around(each, shared) for each in (self.here, sample(self.there, places)))
        return own, brought, shared

    def likeness(self, shift: Shift) -> Matte:
        """Local correlation. It is 0 where the shift leaves the surface, which proves nothing."""
        return _judged(*self.compared(shift))[1]


def _judged(own: Matte, brought: Matte, shared: Matte) -> tuple[Matte, Matte]:
    """Around each cell, the mean square of two pictures' difference, and their correlation."""
    mismatch = _around(np.square(own - brought), shared) + np.float32(1e-6)
    likeness = 1 - mismatch / (_around(own * own + brought * brought, shared) + np.float32(1e-6))
    return mismatch + np.float32(_NOISE**2), likeness


def fitted(pair: Pair, guess: Shift, belief: Matte, plate: Plate) -> Shift:
    """The plate that best brings one picture onto the other (Gauss-Newton), held to a guess as far as `belief`."""
    mesh, shift = _Mesh(*belief.shape), guess
    inside = np.maximum(ramp(mesh.mean(np.maximum(pair.here_cover, belief > 0)), 0, 0.2), _BESIDE)
    nodes, held = np.zeros((*inside.shape, 2)), belief + np.float32(1e-7)
    for round_ in range(plate.rounds):
        own, brought, shared = pair.compared(shift)
        error = own - brought
        mismatch, likeness = _judged(own, brought, shared)
        weight = shared * ramp(likeness, *plate.likeness) / (mismatch + error * error)
        x, y = (cv2.Sobel(own + brought, cv2.CV_32F, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1)))
        hold = held / (1 + np.square(length(shift - guess) / np.float32(plate.doubt)))
        # Along stripes, rounding could otherwise leave the matrix a hair short of positive.
        hold += np.float32(1e-4) * weight * (x * x + y * y)
        wanted = weight * (error + x * shift[..., 0] + y * shift[..., 1])
        system = mesh.system(weight * x * x + hold, weight * x * y, weight * y * y + hold)
        for stencil in _BENDS:
            bend = np.square(sum(factor * part for factor, part in _parts(nodes, stencil))).sum(-1)
            firm = np.minimum.reduce([part for _, part in _parts(inside, stencil)])
            # At first it is not known where the plate breaks, and a stiff one would hide that.
            stiffness = plate.stiffness * (1 if round_ else 0.3) / (1 + bend / plate.breaks_at**2)
            _stiffen(system, stencil, firm * stiffness)
        for stencil in _STRETCHES:
            _stiffen(system, stencil, _parts(inside, stencil)[0][1] * plate.tension)
        pulls = np.dstack([mesh.mean(wanted * slope + hold * guess[..., axis]) for axis, slope in enumerate((x, y))])
        nodes = solveh_banded(system.reshape(len(system), -1), pulls.ravel(), lower=True).reshape(pulls.shape)
        shift = mesh.spread(nodes)
    return shift


def broken(pair: Pair, smooth: Shift, free: Shift, better: float) -> Shift:
    """A plate's shift, but a free one where that is far from it and its mismatch is under `better` of the plate's.

    Limbs that cross, and those that are thinner than the mesh, go their own way.
    """
    apart = ramp(length(free - smooth), 0.4, 0.9) * pair.here_cover
    if not apart.any():
        return smooth
    likeness = pair.likeness(free)
    wins = ramp((1.02 - likeness) / (1.02 - pair.likeness(smooth)), 1.2 * better, 0.8 * better) * ramp(
        likeness, 0.4, 0.7
    )
    return smooth + ramp(cv2.GaussianBlur(apart * wins, (0, 0), 1.5), 0.2, 0.6)[..., None] * (free - smooth)


def continued(shift: Shift, known: Mask | Matte) -> Shift:
    """The known part of a shift, going on over the rest as it turns and grows on the whole."""
    rows, columns = (each[:: np.count_nonzero(known) // 400 + 1] for each in np.nonzero(known))
    points = np.column_stack([columns, rows]).astype(np.float32)
    whole = (
        cv2.estimateAffinePartial2D(points, points + shift[rows, columns], method=cv2.LMEDS)[0]
        if len(rows) > 2
        else None
    )
    grid = pixel_grid(size_of(known))
    rigid = np.zeros_like(shift) if whole is None else cv2.transform(grid, whole) - grid
    return rigid + fill(shift - rigid, known)


def straightened(shift: Shift, mask: Mask) -> Shift:
    """The nearest affine shift, if the rest is no more than grain makes a plate tremble by. Paint would shimmer."""
    grid = pixel_grid(size_of(mask))
    few = tuple(each[:: np.count_nonzero(mask) // 1000 + 1] for each in np.nonzero(mask))
    affine = np.linalg.lstsq(np.column_stack([grid[few], np.ones(len(few[0]))]), shift[few])[0]
    rest = shift - cv2.transform(grid, affine.T)
    bend = length(rest)
    # A small part that does move hardly shows in the mean.
    is_noise = ramp(np.sqrt(np.mean(np.square(bend[few]))), *_TREMBLE[::-1]) * ramp(bend / 2, *_TREMBLE[::-1])
    return shift - is_noise[..., None] * rest


class _Mesh:
    """Nodes on a grid over a box of cells, between which a shift is bilinear."""

    def __init__(self, height: int, width: int) -> None:
        spacing = max(_CLOSEST, math.sqrt(height * width) / _NODES, max(height, width) / _MOST_ACROSS)
        self._down, self._across = (_tents(side, spacing) for side in (height, width))
        self._area = spacing**2

    def mean(self, cells: Matte) -> np.ndarray:
        return (self._down.T @ cells @ self._across).astype(float) / self._area

    def spread(self, nodes: np.ndarray) -> Shift:
        return cv2.merge([self._down @ nodes[..., axis].astype(np.float32) @ self._across.T for axis in (0, 1)])

    def system(self, xx: Matte, xy: Matte, yy: Matte) -> np.ndarray:
        """The nodes' normal equations, from each cell's. Its axes: band below the diagonal, row, column, x or y."""
        rows, columns = self._down.shape[1], self._across.shape[1]
        down, across = (np.hstack([each * each, each[:, :-1] * each[:, 1:]]) for each in (self._down, self._across))
        system = np.zeros((4 * columns + 1, rows, columns, 2))
        for cells, entries in ((xx, ((0, 0),)), (xy, ((0, 1), (1, 0))), (yy, ((1, 1),))):
            sums = (down.T @ cells @ across).astype(float) / self._area
            for own, other in entries:
                turn = other - own
                if turn >= 0:
                    system[turn, :, :, own] += sums[:rows, :columns]
                system[2 + turn, :, :-1, own] += sums[:rows, columns:]
                system[2 * columns + turn, :-1, :, own] += sums[rows:, :columns]
                system[2 * columns + 2 + turn, :-1, :-1, own] += sums[rows:, columns:]
                system[2 * columns - 2 + turn, :-1, 1:, own] += sums[rows:, columns:]
        return system


def _tents(side: int, spacing: float) -> np.ndarray:
    """Each node's share of each cell, along one side."""
    count = max(3, math.ceil((side - 1) / spacing) + 1)
    return np.maximum(1 - np.abs(np.arange(side)[:, None] / spacing - np.arange(count)), 0).astype(np.float32)


def _parts(nodes: np.ndarray, stencil: Stencil) -> list[tuple[float, np.ndarray]]:
    """For each member of a stencil, its factor and the nodes that it falls on as the stencil goes over the mesh."""
    rows, columns = (nodes.shape[axis] - max(member[axis] for member in stencil) for axis in (0, 1))
    return [(factor, nodes[y : y + rows, x : x + columns]) for y, x, factor in stencil]


def _stiffen(system: np.ndarray, stencil: Stencil, weights: np.ndarray) -> None:
    """Add the weighted squares of a stencil's differences to what is minimised."""
    rows, columns = weights.shape
    for (y, x, own), (other_y, other_x, other) in combinations_with_replacement(stencil, 2):
        band = 2 * ((other_y - y) * system.shape[2] + other_x - x)
        system[band, y : y + rows, x : x + columns] += own * other * weights[..., None]


def _around(values: Matte, weights: Matte) -> Matte:
    window = _WINDOW, _WINDOW
    return cv2.blur(values * weights, window) / (cv2.blur(weights, window) + np.float32(1e-4))


def length(shift: Shift) -> Matte:
    return cv2.magnitude(*cv2.split(shift))
