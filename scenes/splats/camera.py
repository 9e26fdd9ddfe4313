"""Pinhole cameras, and changes of world coordinates."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float

Matrix = Float[np.ndarray, "3 3"]
Point = Float[np.ndarray, "3"]

_FLIP = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True, eq=False)
class Similarity:
    """`point -> scale * (rotation @ point + offset)`, as in nerfstudio's dataparser_transforms.json."""

    rotation: Matrix = field(default_factory=lambda: np.eye(3))
    offset: Point = field(default_factory=lambda: np.zeros(3))
    scale: float = 1.0

    @classmethod
    def from_matrix(cls, matrix: object, scale: float = 1.0) -> "Similarity":
        rows = np.asarray(matrix, float)
        return cls(rows[:3, :3], rows[:3, 3], float(scale))

    @property
    def matrix(self) -> Float[np.ndarray, "3 4"]:
        """Without the scale."""
        return np.column_stack([self.rotation, self.offset])

    @property
    def inverse(self) -> "Similarity":
        return Similarity(self.rotation.T, -self.scale * self.rotation.T @ self.offset, 1 / self.scale)

    def then(self, other: "Similarity") -> "Similarity":
        offset = other.rotation @ self.offset + other.offset / self.scale
        return Similarity(other.rotation @ self.rotation, offset, self.scale * other.scale)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.scale * (points @ self.rotation.T + self.offset)


@dataclass(frozen=True, eq=False)
class Camera:
    """Pixel centres lie at halves, as in COLMAP and nerfstudio."""

    axes: Matrix
    """Its rows are the picture's right, its down, and the viewing direction, in the world."""
    position: Point
    focal: tuple[float, float]
    centre: tuple[float, float]
    size: tuple[int, int]
    """Width and height."""

    @classmethod
    def looking_at(cls, target: Point, position: Point, up: Point, focal: float, size: tuple[int, int]) -> "Camera":
        forward = target - position
        right = np.cross(forward, up)
        axes = np.stack([right, np.cross(forward, right), forward])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        return cls(axes, position, (focal, focal), (size[0] / 2, size[1] / 2), size)

    @property
    def to_world(self) -> Float[np.ndarray, "4 4"]:
        """The pose as nerfstudio writes it: camera to world, with y up and z backward."""
        return np.vstack([np.column_stack([self.axes.T @ _FLIP, self.position]), [0, 0, 0, 1]])

    @property
    def from_world(self) -> Float[np.ndarray, "4 4"]:
        return np.vstack([np.column_stack([self.axes, -self.axes @ self.position]), [0, 0, 0, 1]])

    def resized(self, size: tuple[int, int]) -> "Camera":
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        focal, centre = (self.focal[0] * x, self.focal[1] * y), (self.centre[0] * x, self.centre[1] * y)
        return replace(self, focal=focal, centre=centre, size=size)

    def shrunk(self, factor: float) -> "Camera":
        return self.resized((max(1, round(self.size[0] / factor)), max(1, round(self.size[1] / factor))))

    def within(self, side: int) -> "Camera":
        """This camera, shrunk if its longer side is above `side`."""
        return self.shrunk(max(1, max(self.size) / side))

    def moved(self, change: Similarity) -> "Camera":
        return replace(self, axes=self.axes @ change.rotation.T, position=change(self.position))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels and depths of world points."""
        local = (points - self.position) @ self.axes.T
        return local[..., :2] / np.maximum(local[..., 2:], 1e-9) * self.focal + self.centre, local[..., 2]

    def unproject(self, pixels: np.ndarray, depths: np.ndarray) -> np.ndarray:
        local = np.concatenate([(pixels - self.centre) / self.focal * depths[..., None], depths[..., None]], axis=-1)
        return local @ self.axes + self.position


def pose_from(to_world: np.ndarray) -> tuple[Matrix, Point]:
    """The axes and position in a nerfstudio pose. Some exporters leave a scale in it."""
    left, _, right = np.linalg.svd(np.asarray(to_world[:3, :3], float))
    return _FLIP @ (left @ right).T, np.asarray(to_world[:3, 3], float)
