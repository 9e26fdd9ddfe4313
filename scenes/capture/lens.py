"""Lenses: how a photo's pixels relate to those of the pinhole camera that Gaussians are rendered with."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np

from editors.errors import VisCtrlError
from editors.pixels.filters import sample
from multiview.pictures.geometry import Box
from scenes.capture.colmap.process import ask
from scenes.media.rasters import Orientation
from scenes.splats.camera import Camera, Matrix, Point

_ALIASES = {"k": "k1", "f": "fx"}
_PINHOLE = ("fx", "fy", "cx", "cy")
POLYNOMIAL = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYE = ("SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "OPENCV_FISHEYE")


@dataclass(frozen=True)
class Lens:
    """One of COLMAP's camera models. Its methods speak of the upright picture; its parameters, of the stored one."""

    model: str
    params: tuple[float, ...]
    stored: tuple[int, int]
    orientation: Orientation = field(default_factory=Orientation)

    def __post_init__(self) -> None:
        if self.model == "EQUIRECTANGULAR":
            raise VisCtrlError("Gaussians can't be fitted to 360-degree views. Split them into perspective ones first.")
        if not np.isfinite(self.params).all() or min(*self._focal, *self.stored) <= 0:
            raise VisCtrlError(f"A camera has impossible intrinsics {self.params}. Solve the cameras again.")

    @classmethod
    def pinhole(cls, camera: Camera) -> "Lens":
        return cls("PINHOLE", tuple(map(float, (*camera.focal, *camera.centre))), camera.size)

    @property
    def size(self) -> tuple[int, int]:
        return self.orientation.pair(*self.stored)

    def rescaled(self, stored: tuple[int, int]) -> "Lens":
        return replace(self, params=ask("rescaled", self._intrinsics, stored)[1], stored=stored)

    def camera(self, axes: Matrix, position: Point) -> Camera:
        """The upright pinhole camera for a pose of the stored picture."""
        return Camera(np.vstack([self._turn @ axes[:2], axes[2]]), position, *self._pinhole, self.size)

    @cached_property
    def bends(self) -> bool:
        return self.model not in POLYNOMIAL or any(value for name, value in self._named.items() if name not in _PINHOLE)

    def to_photo(self, pixels: np.ndarray) -> np.ndarray:
        """Where a map of the pinhole camera's pixels lies in the photo."""
        return self._shifted(pixels, self._shifts[0]) if self.bends else pixels

    def to_pinhole(self, pixels: np.ndarray) -> np.ndarray:
        return self._shifted(pixels, self._shifts[1]) if self.bends else pixels

    def undistort(self, picture: np.ndarray) -> np.ndarray:
        """A photo, at any scale, as the pinhole camera would have taken it."""
        if not self.bends:
            return picture
        size = picture.shape[1], picture.shape[0]
        zoom = np.divide(self.size, size)
        places = stretched(self.to_photo(stretched(pixel_centres(Box(0, 0, *size)), zoom)), 1 / zoom)
        return values_at(picture, places, cv2.INTER_CUBIC)

    def for_nerfstudio(self) -> dict[str, Any] | None:
        """This lens in the terms of transforms.json, if they can express it."""
        values = self._named
        denominator = [values.pop(name) for name in ("k4", "k5", "k6") if self.model == "FULL_OPENCV"]
        if any(denominator) or any(self.orientation) or self.model not in POLYNOMIAL + FISHEYE:
            return None
        focal = values.pop("fx")
        model = "OPENCV" if self.model in POLYNOMIAL else "OPENCV_FISHEYE"
        fixed = {"camera_model": model, "w": self.size[0], "h": self.size[1], "fl_x": focal}
        return fixed | {"fl_y": values.pop("fy", focal)} | values

    @property
    def _intrinsics(self) -> tuple[Any, ...]:
        return self.model, self.params, self.stored

    @property
    def _named(self) -> dict[str, float]:
        return dict(zip(_parameter_names(self.model), self.params, strict=True))

    @property
    def _focal(self) -> tuple[float, float]:
        values = self._named
        return values["fx"], values.get("fy", values["fx"])

    @property
    def _turn(self) -> np.ndarray:
        transpose, mirror_x, mirror_y = self.orientation
        return np.diag([1 - 2 * mirror_x, 1 - 2 * mirror_y]) @ np.eye(2)[:: -1 if transpose else 1]

    def _upright(self, stored: np.ndarray) -> np.ndarray:
        return (stored - np.divide(self.stored, 2)) @ self._turn.T + np.divide(self.size, 2)

    def _rays(self, pixels: np.ndarray) -> np.ndarray:
        stored = (pixels - np.divide(self.size, 2)) @ self._turn + np.divide(self.stored, 2)
        return ask("rays", self._intrinsics, stored) @ self._turn.T

    @cached_property
    def _pinhole(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The focal lengths and centre of the widest pinhole camera of this size that sees only inside the photo."""
        focal = np.abs(self._turn) @ self._focal
        centre = self._upright(np.array([self._named["cx"], self._named["cy"]]))
        if self.bends:
            grid = self._grid(33)
            offsets = self._rays(np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])) * focal
            reach = np.maximum(offsets / (self.size - centre), -offsets / centre).max(axis=1)
            # Wider than this, a fisheye's middle would be left with too few pixels.
            focal /= min([*reach[reach > 0.5], 1.5])
        return (focal[0], focal[1]), (centre[0], centre[1])

    def _grid(self, count: int) -> np.ndarray:
        return np.dstack(np.meshgrid(*(np.linspace(0, side, count) for side in self.size)))

    @cached_property
    def _shifts(self) -> tuple[np.ndarray, np.ndarray]:
        """Coarse tables of how far pixels move to the photo and back: far quicker than the model at every pixel."""
        count = 65 if self.model in POLYNOMIAL else 257
        (focal, centre), grid = self._pinhole, self._grid(count).reshape(-1, 2)
        rays = np.column_stack([(grid - centre) / focal @ self._turn, np.ones(len(grid))])
        there, back = self._upright(ask("pixels", self._intrinsics, rays)), self._rays(grid) * focal + centre
        tables = np.nan_to_num([there - grid, back - grid]).reshape(2, count, count, 2).astype(np.float32)
        return tables[0], tables[1]

    def _shifted(self, pixels: np.ndarray, table: np.ndarray) -> np.ndarray:
        return pixels + values_at(table, stretched(pixels, (len(table) - 1) / np.array(self.size), (0.5, 0.5)))


@cache
def _parameter_names(model: str) -> tuple[str, ...]:
    if model == "PINHOLE":  # Rendered views have this lens, and need not start COLMAP.
        return _PINHOLE
    return tuple(_ALIASES.get(name, name) for name in ask("parameter_names", model))


def pixel_centres(box: Box) -> np.ndarray:
    centres = np.empty((*box.size[::-1], 2), np.float32)
    centres[..., 0], centres[..., 1] = np.arange(box.x0, box.x1) + 0.5, np.arange(box.y0, box.y1)[:, None] + 0.5
    return centres


def stretched(pixels: np.ndarray, zoom: Any, shift: Any = (0, 0)) -> np.ndarray:
    """`pixels * zoom + shift` for a map of places; numpy is slow along an axis of two."""
    return cv2.transform(pixels, np.column_stack([np.diag(zoom), shift]).astype(float))


def values_at(picture: np.ndarray, pixels: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A picture's values at a map of places in it, with pixel centres at halves; past its edge, the edge's."""
    return sample(picture, pixels - np.float32(0.5), method)
