"""A piece of surface as its key view shows it, and the smooth map that lays it into another view."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from editors.pixels.filters import pixel_grid, resize, sample, scaled, size_of
from multiview.pictures.geometry import Box
from multiview.pictures.views import Frame

Pose = np.ndarray
"""For each of `terms`, its part in a view's x and y. Pixels' centres are whole numbers."""

AFFINE = 3
"""The first terms. The rest bend."""
_CONTEXT = 1.5
"""The patch's side over the paint's: what lies around plain paintwork is often all that can be followed."""
_LEAST_SIDE = 48
_WORKING_SIDE = 144
_BUMPS = np.stack(np.meshgrid(*[np.linspace(-0.8, 0.8, 4)] * 2), -1).reshape(-1, 2).astype(np.float32)
_BUMP_WIDTH = 0.5
_INVERSE_SIDE = 48


def terms(points: np.ndarray) -> np.ndarray:
    """Of points from -1 to 1 across the patch: an affine map, the curves of perspective, and local bumps."""
    x, y = points[..., :1], points[..., 1:]
    # Held still past the patch, where nothing was measured.
    u, v = np.clip(x, -1.3, 1.3), np.clip(y, -1.3, 1.3)
    bumps = np.exp(((x - _BUMPS[:, 0]) ** 2 + (y - _BUMPS[:, 1]) ** 2) * np.float32(-0.5 / _BUMP_WIDTH**2))
    return np.concatenate([np.ones_like(x), x, y, u * u, u * v, v * v, 0.5 * bumps], axis=-1)


@dataclass(frozen=True)
class Patch:
    centre: np.ndarray
    reach: np.ndarray
    """Half its width and height, in the key view's pixels."""
    size: tuple[int, int]
    """That at which it is looked at."""

    @classmethod
    def around(cls, paint: Box) -> "Patch":
        sides = np.maximum(_CONTEXT * np.array(paint.size, np.float32), _LEAST_SIDE)
        width, height = scaled(sides, min(1, _WORKING_SIDE / math.sqrt(sides.prod())))
        centre = (np.add(paint[:2], paint[2:], dtype=np.float32) - 1) / 2
        return cls(centre, sides / 2, (max(width, _LEAST_SIDE // 2), max(height, _LEAST_SIDE // 2)))

    @property
    def rest(self) -> Pose:
        """Its pose in the key view."""
        pose = np.zeros((terms(np.zeros(2, np.float32)).size, 2), np.float32)
        pose[:AFFINE] = [self.centre, *np.diag(self.reach)]
        return pose

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """Its own pixels, from -1 to 1."""
        return (pixels + np.float32(0.5)) * (2 / np.array(self.size, np.float32)) - 1

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (points + 1) * (np.array(self.size, np.float32) / 2) - np.float32(0.5)

    def to_view(self, pose: Pose) -> np.ndarray:
        """The affine part, as a matrix from its own pixels."""
        linear = pose[1:AFFINE].T * (2 / np.array(self.size))
        return np.column_stack([linear, pose[0] - linear @ (np.array(self.size) - 1) / 2])

    def found(self, pose: Pose, box: Box) -> np.ndarray:
        """For each pixel of a box of the view, the point of the patch that it shows."""
        coarse = scaled(box.size, min(1, _INVERSE_SIDE / math.sqrt(math.prod(box.size))))
        step = np.divide(box.size, coarse, dtype=np.float32)
        # One cell more all round, so that enlarging has something to go on at the border.
        wanted = (pixel_grid((coarse[0] + 2, coarse[1] + 2)) - 0.5) * step + np.array(box[:2], np.float32) - 0.5
        inverse = np.linalg.pinv(pose[1:AFFINE])
        points = (wanted - pose[0]) @ inverse
        for _ in range(6):
            points += np.float32(0.8) * (wanted - terms(points) @ pose) @ inverse
        return sample(points, (pixel_grid(box.size) + 0.5) / step + 0.5)


class Shown:
    """A frame, reduced so that a patch can be taken from it without aliasing."""

    def __init__(self, frame: Frame, patch: Patch) -> None:
        self._picture = resize(frame, scaled(size_of(frame), min(1, float(min(patch.size / (2 * patch.reach))))))
        self._zoom = np.divide(size_of(self._picture), size_of(frame), dtype=np.float32)
        self.size = size_of(frame)

    def at(self, places: np.ndarray) -> Frame:
        return sample(self._picture, (places + 0.5) * self._zoom - 0.5)

    def holds(self, places: np.ndarray) -> np.ndarray:
        return cv2.inRange(places, (-0.5, -0.5), (self.size[0] - 0.5, self.size[1] - 0.5)) > 0

    def through(self, matrix: np.ndarray, size: tuple[int, int]) -> Frame:
        """A picture of this size, whose pixels an affine map takes into the view."""
        own = matrix * self._zoom[:, None]
        own[:, 2] += (self._zoom - 1) / 2
        return cv2.warpAffine(self._picture, own, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
