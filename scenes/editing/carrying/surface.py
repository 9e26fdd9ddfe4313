"""The subject's surface as each camera sees it, rendered from its Gaussians. It relates pixels of different views."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from editors.pixels.filters import blur, fill, ramp, resize, scaled, size_of, unit
from editors.pixels.filters import depth as inward
from multiview.pictures.geometry import Box, extended
from multiview.running.run import Run
from scenes.capture.lens import pixel_centres, stretched, values_at
from scenes.capture.shots import Shot
from scenes.editing.carrying.skin import Skin
from scenes.splats.gaussians import Splats
from scenes.splats.render import render

_SIDE = 480
_THICKNESS = 0.03
"""How far apart two depths of one surface may be, as a share of the subject's size."""
_STEP = 0.1
"""The share of the subject's size from which a change of depth is an edge."""
_RIM = 0.15
"""The share of the subject's size, inward from its outline, that counts as seen at a slant."""
_FORWARD = 0.6
"""In deviations of depth. A trained surface lets some of what is behind it through, and lies before their mean."""
_SMOOTH_SIDE = 80
_FUSING_SIDE = 90
_NODES = 26
_SKIN_VIEWS, _SKIN_SAMPLES = 40, 5000
"""The most views that the skin is taken from, and the points from each."""


class Sighting(NamedTuple):
    """What one view sees along some lines of sight."""

    share: np.ndarray
    """How much of the pixel is the subject."""
    depth: np.ndarray
    """The subject's depth, continued past its outline."""
    detail: np.ndarray
    """How finely the view samples the surface: more from near, less at a slant."""


class Surface:
    def __init__(self, splats: Splats, members: Tensor, shots: Sequence[Shot], run: Run, nodes: int = _NODES) -> None:
        """The fewer `nodes` span it, the smoother is its skin."""
        self.shots, self._nodes = shots, nodes
        down = np.mean([shot.camera.axes[1] for shot in shots], axis=0)
        self.up = -down / max(np.linalg.norm(down), 1e-6)
        self._shelf, self._run = run.store.scratch(), run
        self._maps = lru_cache(24)(lambda index, shelf=self._shelf: shelf.get(index)["maps"])
        self.points, sizes = np.empty((0, 3), np.float32), [1e-9]
        """Points of the surface, the more the more often a part is seen."""
        self._showing: list[int] = []
        for index in run.counting("depth", range(len(shots))):
            maps = _render_maps(splats, members, shots[index])
            self._shelf.put(index, {"maps": maps})
            rows, columns = np.nonzero(maps[..., 0] > 0.8)
            chosen = np.random.default_rng(index).permutation(len(rows))[: max(10, 10_000 // len(shots))]
            pixels, depths = np.column_stack([columns, rows])[chosen] + 0.5, maps[rows, columns, 1][chosen]
            camera = shots[index].camera.within(_SIDE)
            self.points = np.concatenate([self.points, camera.unproject(pixels, depths)], dtype=np.float32)
            if len(rows):
                sizes.append(np.sqrt(len(rows)) * np.median(depths) / camera.focal[0])
                self._showing.append(index)
        self._size = float(np.quantile(sizes, 0.75))
        self.tolerance = _THICKNESS * self._size

    @cached_property
    def skin(self) -> Skin:
        """Only a surface that has `points` has one."""
        showing = self._showing
        samples = [self._samples(index) for index in showing[:: len(showing) // (_SKIN_VIEWS + 1) + 1]]
        points, normals, weights = map(np.concatenate, zip(*samples, strict=True))
        return Skin(points, normals, weights, self._size / self._nodes)

    def fuse(self) -> None:
        """From now on all views see the skin, so that they agree on where each point of a pattern is."""
        if not self._showing:
            return
        skin = self.skin
        for index in self._run.counting("depth", self._showing):
            maps, camera = self._maps(index).copy(), self.shots[index].camera.within(_SIDE)
            box = Box.around(maps[..., 0] > 0.3).padded(8).clipped(camera.size)
            grid = photo_grid(box, scaled(box.size, min(1, _FUSING_SIDE / np.sqrt(np.prod(box.size)))))
            share, depth, _ = cv2.split(values_at(maps, grid))
            moved = camera.project(skin.met(camera.unproject(grid, depth), camera.position))[1] - depth
            moved = fill(moved.astype(np.float32), ramp(share, 0.3, 0.8))
            maps[..., 1] += extended(resize(moved, box.size, cv2.INTER_CUBIC), box, Box(0, 0, *camera.size))
            self._shelf.put(index, {"maps": maps})
        self._maps.cache_clear()

    def _samples(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points that a view shows, their normals, and how well it shows them."""
        maps, camera = self._maps(index), self.shots[index].camera.within(_SIDE)
        points = camera.unproject(pixel_centres(Box(0, 0, *camera.size)), blur(maps[..., 1].copy(), 1.0))
        rows, columns = np.nonzero(maps[..., 0] > 0.8)
        chosen = np.random.default_rng(index).permutation(len(rows))[:_SKIN_SAMPLES]
        at = rows[chosen], columns[chosen]
        down, across = (unit(1e3 * each[at] / self._size) for each in np.gradient(points, axis=(0, 1)))
        detail = maps[..., 2][at]
        return points[at], unit(np.cross(down, across)), (detail / detail.max()) ** 4 + 1e-6

    def zoom(self, index: int) -> float:
        """How many of a photo's pixels span one unit of the subject."""
        share, depth, _ = cv2.split(self._maps(index))
        return self.shots[index].camera.focal[0] / float(np.average(depth, weights=share + 1e-12))

    def sighting(self, index: int, pinhole: np.ndarray) -> Sighting:
        """At a map of a view's pinhole pixels."""
        maps = self._maps(index)
        zoom = np.divide(maps.shape[1::-1], self.shots[index].camera.size)
        return Sighting(*cv2.split(values_at(maps, stretched(pinhole, zoom))))

    def look(self, index: int, photo: np.ndarray) -> tuple[Sighting, np.ndarray]:
        """What lies at a map of a photo's pixels, and where that is in the world."""
        camera, pinhole = self.shots[index].camera, self.shots[index].lens.to_pinhole(photo)
        seen = self.sighting(index, pinhole)
        x, y = cv2.split(stretched(pinhole, np.divide(1, camera.focal), -np.divide(camera.centre, camera.focal)))
        local = cv2.merge([x * seen.depth, y * seen.depth, seen.depth])
        return seen, cv2.transform(local, np.column_stack([camera.axes.T, camera.position]))

    def find(self, index: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a map of world points: their pixels in a photo, how surely it sees them (0 to 1), and in what detail."""
        camera = self.shots[index].camera
        x, y, depth = cv2.split(cv2.transform(points, camera.from_world[:3]))
        depth = np.maximum(depth, np.float32(1e-6))
        pinhole = stretched(cv2.merge([x / depth, y / depth]), camera.focal, camera.centre).clip(-3e4, 3e4)
        seen, photo = self.sighting(index, pinhole), self.shots[index].lens.to_photo(pinhole)
        (x, y), (width, height) = cv2.split(photo), camera.size
        inside = np.minimum(np.minimum(x, width - x), np.minimum(y, height - y))
        gap = np.abs(depth - seen.depth) * np.float32(1 / self.tolerance)
        return photo, ramp(inside, -0.5, 0.01 * max(width, height)) / (1 + gap * gap * 0.25), seen.detail

    def share(self, index: int) -> np.ndarray:
        """How much of each pixel of a photo is the subject."""
        share, size = np.ascontiguousarray(self._maps(index)[..., 0]), self.shots[index].camera.size
        return cv2.resize(self.in_photo(index, share, Box(0, 0, *size), size_of(share)), size)

    def in_photo(self, index: int, planes: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
        """Planes that fill a view's pinhole picture, in a box of its photo that is shown at this size."""
        shot = self.shots[index]
        pinhole = shot.lens.to_pinhole(photo_grid(box, size))
        return values_at(planes, stretched(pinhole, np.divide(size_of(planes), shot.camera.size)))


def photo_grid(box: Box, size: tuple[int, int]) -> np.ndarray:
    """A photo's x and y for each pixel of a box that is shown at this size."""
    return stretched(pixel_centres(Box(0, 0, *size)), np.divide(box.size, size), box[:2])


def _render_maps(splats: Splats, members: Tensor, shot: Shot) -> np.ndarray:
    camera, member = shot.camera.within(_SIDE), members.float()
    depths = (splats.means @ member.new_tensor(camera.axes[2]) - camera.axes[2] @ camera.position).nan_to_num(0, 0, 0)
    middle = float(depths[members].median())
    depths -= middle
    values = torch.stack([member, member * depths, member * depths * depths, member], dim=1)
    picture = render(splats, camera, values=values).picture.cpu().numpy()
    share = np.ascontiguousarray(picture[..., 0])
    known = ramp(share, 0.3, 0.8)
    if not known.any():
        return cv2.merge([share, np.ones_like(share), np.ones_like(share)])
    mean, square = (picture[..., channel] / np.maximum(share, 1e-6) for channel in (1, 2))
    front = np.maximum(middle + mean - _FORWARD * np.sqrt(np.maximum(square - mean * mean, 0)), (middle + mean) / 2)
    depth = _smoothed(fill(front, known), known, camera.focal[0])
    slope = np.hypot(*np.gradient(blur(depth, 1.5))) * np.float32(camera.focal[0]) / depth
    # A slant stretches a pattern, which is worse than the blur of an enlargement.
    detail = np.sqrt(np.float32(shot.camera.focal[0]) / depth / (1 + slope * slope))
    # A surface turns away toward its outline as a cylinder does, which soft depth does not show.
    detail *= np.sqrt(np.clip(inward(share > 0.5) / np.float32(_RIM * np.sqrt(known.sum())), 0.02, 1))
    return cv2.merge([share, depth, detail])


def _smoothed(depth: np.ndarray, known: np.ndarray, focal: float) -> np.ndarray:
    """Gaussians form a fog rather than a skin, and its lumps would swirl a carried pattern. Steps in depth are kept."""
    side = float(np.sqrt(known.sum()))
    step = _STEP * side * float(np.median(depth[known > 0])) / focal
    small = resize(depth, scaled(size_of(depth), min(1, _SMOOTH_SIDE / side)))
    for _ in range(3):
        small = cv2.bilateralFilter(cv2.medianBlur(small, 5), 9, step, 2.2)
    return blur(resize(small, size_of(depth), cv2.INTER_CUBIC), 1.0).clip(depth.min(), depth.max())
