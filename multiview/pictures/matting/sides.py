"""What one side of an edge looks like near each place: the mean of its colours, and how they vary."""

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import size_of
from multiview.pictures.matting.band import Pixels

_MOST_CELLS = 512
"""Along the longer side."""
_ROWS, _COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]
"""The six entries of a symmetric matrix."""
_FARTHER = 0.03
"""What samples count for, beside those that are half as far away."""


def thinned(values: np.ndarray) -> np.ndarray:
    """Every other pixel of a picture, or fewer of a large one. Averaging instead would mix the sides of the edge."""
    return np.ascontiguousarray(values[:: _step(values), :: _step(values)])


def _step(picture: np.ndarray) -> int:
    return max(2, -(-max(size_of(picture)) // (2 * _MOST_CELLS)))


class Samples:
    """A picture's colours, `thinned`."""

    def __init__(self, picture: Picture, with_spread: bool = True) -> None:
        self.step = _step(picture)
        colours = cv2.split(thinned(picture))
        self._planes = [cv2.merge([*colours, np.ones_like(colours[0])])]
        if with_spread:
            products = [colours[row] * colours[column] for row, column in zip(_ROWS, _COLUMNS, strict=True)]
            self._planes += [cv2.merge(products[:3]), cv2.merge(products[3:])]

    def side(self, *choices: Mask, second: float = _FARTHER) -> "Side":
        """From the samples that these masks choose. Each mask counts `second` times the one before it."""
        weights: Matte = np.max([each * np.float32(second**place) for place, each in enumerate(choices)], 0)
        weights += np.float32(1e-16)
        sums = [_spread_out(_halved(each * cv2.merge([weights] * each.shape[2]))) for each in self._planes]
        return Side(sums, self.step)


class Side:
    def __init__(self, sums: list[np.ndarray], step: int) -> None:
        scale = 1 / sums[0][..., 3]
        self._means, self._step = [each * cv2.merge([scale] * each.shape[2]) for each in sums], step

    def mean(self, pixels: Pixels) -> np.ndarray:
        return self._at(self._means[0], pixels)

    def squares(self, pixels: Pixels) -> np.ndarray:
        """The mean of `squared`."""
        return np.vstack([self._at(each, pixels) for each in self._means[1:]])

    def _at(self, cells: np.ndarray, pixels: Pixels) -> np.ndarray:
        x, y = ((each / (2 * self._step) - 0.25)[None] for each in (pixels.x, pixels.y))
        return np.ascontiguousarray(cv2.remap(cells, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0].T[:3])


def squared(colours: np.ndarray) -> np.ndarray:
    """The products of their channels: rr, gg, bb, rg, rb and gb."""
    return colours[_ROWS] * colours[_COLUMNS]


def _halved(values: np.ndarray) -> np.ndarray:
    width, height = size_of(values)
    even = cv2.copyMakeBorder(values, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _spread_out(sums: np.ndarray) -> np.ndarray:
    """A blur with a long tail, so that the nearest samples decide however far away they are."""
    near = cv2.GaussianBlur(sums, (3, 3), 0)
    if max(size_of(sums)) <= 4:
        return near + np.float32(_FARTHER) * sums.mean((0, 1))
    return cv2.scaleAdd(cv2.pyrUp(_spread_out(cv2.pyrDown(sums)), dstsize=size_of(sums)), _FARTHER, near)
