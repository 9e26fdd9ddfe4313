"""Such models redraw the whole picture a little shifted and rescaled. This finds by how much, and undoes it."""

from itertools import product

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, grow, resize, sample, scaled, size_of

Drift = np.ndarray
"""The shift in x and y, and the growth along each, about the centre. All are shares of the picture's own sides."""

_SIDES = 64, 128, 256, 512
"""The longer side at each level of the search."""
_LARGEST = 0.1
"""A model that moved or grew the picture by much more than this has composed another."""
_STARTS = [
    np.array([x, y, growth, growth])
    for x, y, growth in product(np.linspace(-0.08, 0.08, 9), np.linspace(-0.08, 0.08, 9), np.linspace(-0.1, 0.1, 5))
]
_CLEAR_EDGE = 0.03
"""A change of colour from one pixel to the next that counts half as much as the strongest."""
_OUTLIER = 0.1
"""A larger difference between edges is taken for something that the model redrew."""
_POINTS = 20_000
_INERTIA = 2.0
"""Holds still what the picture does not decide, such as a shift along a bare horizon."""
_LEAST_LIKENESS = 0.25
"""The correlation of the edges, below which the two pictures don't show the same things. Chance gives 0.1."""


def find_drift(shown: Picture, drawn: Picture, alike: Mask) -> Drift:
    """Where what the model was shown lies in what it drew, or no drift if that can't be told.

    `alike` is where both should have the same edges. Edges are compared and colours are not, so on a plain ground the
    outline of a repainted subject is enough.
    """
    drift = still = np.zeros(4)
    if not alike.any():
        return still
    for side in _SIDES:
        level = _Level(shown, drawn, alike, scaled(size_of(shown), min(1, side / max(alike.shape))))
        if side == _SIDES[0]:
            drift = max([still, *_STARTS], key=lambda each: level.likeness(each) - np.abs(each).sum() / 4)
        drift = least_squares(level.residuals, drift, loss="soft_l1", f_scale=_OUTLIER, xtol=1e-3, max_nfev=15).x
    is_sound = np.abs(drift).max() < 1.5 * _LARGEST and level.likeness(drift) > _LEAST_LIKENESS
    return drift if is_sound and level.likeness(drift) > level.likeness(still) else still


def undone(drawn: Picture, drift: Drift) -> tuple[Picture, Mask]:
    """The picture back in place, and where it has pixels of its own: the rest drifted out of the frame."""
    size = size_of(drawn)
    grid = np.dstack(np.meshgrid(np.arange(size[0]), np.arange(size[1])))
    places = _moved(grid, drift, size).astype(np.float32)
    inside = ((places > -0.5) & (places < np.subtract(size, 0.5))).all(-1)
    return sample(drawn, places, cv2.INTER_LANCZOS4).clip(0, 1), inside


class _Level:
    def __init__(self, shown: Picture, drawn: Picture, alike: Mask, size: tuple[int, int]) -> None:
        # The mask's own outline is compared too.
        points = np.argwhere(grow(resize(alike.astype(np.float32), size) > 0, 1))
        points = np.random.default_rng(0).permutation(points)[:_POINTS]
        self._points, self._size = points[:, ::-1], size
        self._wanted, self._edges = _edges(resize(shown, size))[tuple(points.T)], _edges(resize(drawn, size))

    def residuals(self, drift: Drift) -> np.ndarray:
        return np.concatenate([self._found(drift) - self._wanted, _INERTIA * drift])

    def likeness(self, drift: Drift) -> float:
        found, wanted = (each - each.mean() for each in (self._found(drift), self._wanted))
        return float(found @ wanted / (np.linalg.norm(found) * np.linalg.norm(wanted) + 1e-3))

    def _found(self, drift: Drift) -> np.ndarray:
        places = _moved(self._points, drift, self._size).T[::-1]
        return ndimage.map_coordinates(self._edges, places, np.float64, order=1, mode="nearest")


def _moved(points: np.ndarray, drift: Drift, size: tuple[int, int]) -> np.ndarray:
    return points + drift[:2] * size + drift[2:] * (points - np.subtract(size, 1) / 2)


def _edges(picture: Picture) -> Matte:
    """From 0 to 1, and much the same for an edge between any two colours."""
    slopes = [cv2.Sobel(picture, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]
    strength = np.sqrt(np.square(slopes).sum((0, 3)))
    return blur(strength / (strength + np.float32(_CLEAR_EDGE)), 0.8)
