"""The object that a scene was captured for, and the floor and walls that it stands against.

A trainer spends its Gaussians where the cameras looked most closely. So once the large planes are set aside, the
object is the connected part with the most fine Gaussians, near the middle of them all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree

from scenes.splats.camera import Point
from scenes.splats.formats.quantising import SUREST
from scenes.splats.gaussians import Splats

_SAMPLE = 40_000
_FEW = 50
"""Gaussians, of which no plane or part can be told."""
_FAINTEST = 0.1
"""The opacity below which a Gaussian is haze."""
_REACH = 3.0
"""How far the search goes. Lengths are in spreads: half of the fine Gaussians lie within one of their middle."""
_MOST_PLANES, _TRIALS, _TRIAL_POINTS = 6, 400, 3000
_THIN, _THICKEST = 0.025, 0.2
"""Half of a plane's thickness, at the least and at the most. A briefly trained wall is a slab of fog."""
_LEAST_PLANE = 0.05
"""The share of the surfaces within reach that makes a plane."""
_MOST_BESIDE, _FLATNESS = 0.45, 8
"""For a plane: the Gaussians in an equal slab beside it, as a share of its own; and its width over its depth."""
_HAZE = 1.5
"""In thicknesses: how far from a plane its strays would join the things on it to one another."""
_CELL = 1 / 16
_SPARSE = 0.04
"""The share of a typical cell's Gaussians below which a cell holds only floaters, and joins nothing."""
_LEAST_PART = 0.02
"""The share of an object's Gaussians that makes a piece of it."""
_STRAYS = 0.02
_ONE_SIDED = 0.9
_SECTORS, _AROUND = 12, 0.05
"""In half of these directions, this share of a floor or wall lies beyond the object."""
_FRINGE = 1.5
"""In the object's radii. Pieces within this are the object's; if hardly anything lies beyond, the file is a cut-out."""


class Plane(NamedTuple):
    point: Point
    normal: Point
    thickness: float

    def heights(self, points: np.ndarray) -> np.ndarray:
        return (points - self.point) @ self.normal

    def holds(self, points: np.ndarray, leeway: float = 1) -> np.ndarray:
        return np.abs(self.heights(points)) < leeway * self.thickness


@dataclass(frozen=True)
class Stage:
    subject: Splats
    """A sample of the object's Gaussians."""
    planes: list[Plane]
    """The largest first. Their normals point to the object's side."""
    is_cut_out: bool = False
    """Whether the object is all there is."""


def find_stage(splats: Splats, near: Point | None = None) -> Stage:
    """With `near`, the object is whichever lies there. The Gaussians must be finite."""
    generator = np.random.default_rng(0)
    solid = np.flatnonzero(splats.opacities[:, 0].sigmoid().numpy() > _FAINTEST)
    solid = generator.permutation(solid if len(solid) > _FEW else len(splats))
    everything = splats[torch.from_numpy(solid[:_SAMPLE])]
    means, widths = everything.means.numpy(), _widths(everything)
    middle, spread = _middle_and_spread(means, 1 / widths.clip(np.quantile(widths, 0.05)))
    if len(solid) <= _FEW or spread == 0:
        return Stage(everything, [], is_cut_out=True)
    if near is not None and np.linalg.norm(near - middle) > _REACH / 2 * spread:
        middle, spread = near, max(spread, np.quantile(np.linalg.norm(means - near, axis=1), 0.05))
    within = np.linalg.norm(splats.means.numpy() - middle, axis=1)[solid] < _REACH * spread
    sample = splats[torch.from_numpy(solid[within][:_SAMPLE])]
    cloud = _Cloud(sample, middle, spread)
    supports = cloud.planes(generator)
    while True:
        members = cloud.object(supports, near)
        # A flat side of the object itself passes for a plane until the object is known.
        tried, supports = supports, [each for plane in supports if (each := cloud.supporting(plane, members))]
        if len(supports) == len(tried):
            break
    if not supports and (whole := _cut_out(everything)):
        return Stage(whole, [], is_cut_out=True)
    placed = [Plane(middle + spread * each.point, each.normal, spread * each.thickness) for each in supports]
    return Stage(sample[torch.from_numpy(cloud.grounded(members, supports))], placed)


def _widths(splats: Splats) -> np.ndarray:
    """Across each Gaussian's broad side."""
    return splats.scales.sort(dim=1).values[:, 1:].mean(dim=1).clamp(-SUREST, SUREST).exp().numpy()


def _middle_and_spread(points: np.ndarray, weights: np.ndarray | None = None) -> tuple[Point, float]:
    middle = np.quantile(points, 0.5, axis=0, weights=weights, method="inverted_cdf").astype(float)
    away = np.linalg.norm(points - middle, axis=1)
    return middle, float(np.quantile(away, 0.5, weights=weights, method="inverted_cdf"))


def _ball_around(points: np.ndarray) -> tuple[Point, float]:
    centre = np.quantile(points, [0.01, 0.99], axis=0).mean(axis=0)
    return centre, float(np.quantile(np.linalg.norm(points - centre, axis=1), 0.99))


def _cut_out(splats: Splats) -> Splats | None:
    """The object with all of its sparse parts, if there is hardly anything else."""
    means = splats.means.numpy()
    middle, spread = _middle_and_spread(means)
    within = np.linalg.norm(means - middle, axis=1) < 2 * _REACH * spread
    members = _Cloud(splats[torch.from_numpy(within)], middle, spread).object([], None)
    centre, radius = _ball_around(means[within][members])
    own = np.linalg.norm(means - centre, axis=1) < _FRINGE * radius
    return splats[torch.from_numpy(own)] if own.mean() > 1 - _STRAYS else None


class _Cloud:
    """Gaussians as weighted points, in spreads from the middle."""

    def __init__(self, splats: Splats, middle: Point, spread: float) -> None:
        self.middle, self.spread, self.points = middle, spread, (splats.means.numpy() - middle) / spread
        widths, opacities = _widths(splats), splats.opacities[:, 0].sigmoid().numpy().clip(_FAINTEST)
        coarseness = (widths / np.median(widths)).clip(1 / 4, 4)
        # A bare wall has few Gaussians, and large ones.
        self.surface, self.detail = opacities * coarseness, opacities / coarseness
        gaps = KDTree(self.points).query(self.points[:500], [4])[0]
        self.cell = float(np.clip(np.median(gaps), _CELL, 1))

    def planes(self, generator: np.random.Generator) -> list[Plane]:
        """By RANSAC, the largest first."""
        planes: list[Plane] = []
        free = self.surface.astype(float)
        for _ in range(_MOST_PLANES):
            if free.sum() < _LEAST_PLANE * self.surface.sum():
                break
            points = self.points[generator.choice(len(free), _TRIAL_POINTS, p=free / free.sum())]
            a, b, c = points[: 3 * _TRIALS].reshape(3, -1, 3)
            normals = np.cross(b - a, c - a)
            lengths = np.linalg.norm(normals, axis=1)
            near = np.abs(points @ normals.T - (a * normals).sum(axis=1)) < 2 * _THIN * lengths
            if near.sum(axis=0).max() < _FEW:
                break
            plane = _fitted(points, near[:, near.sum(axis=0).argmax()])
            if free[plane.holds(self.points)].sum() > _LEAST_PLANE * self.surface.sum() and self._is_sheet(plane):
                planes.append(plane)
            free[plane.holds(self.points, _HAZE)] = 0
        return planes

    def _is_sheet(self, plane: Plane) -> bool:
        """Whether it is wide and stands apart, as a mere slice through a body does not."""
        layers = np.histogram(plane.heights(self.points) / plane.thickness, [-3, -1, 1, 3], weights=self.surface)[0]
        _, width, depth = np.linalg.svd(self.points[plane.holds(self.points)] - plane.point, compute_uv=False)
        return max(layers[0], layers[2]) < _MOST_BESIDE * layers[1] and width > _FLATNESS * depth

    def object(self, planes: list[Plane], near: Point | None) -> np.ndarray:
        """Which points are the object's."""
        free = np.ones(len(self.points), bool)
        for plane in planes:
            free &= ~plane.holds(self.points, _HAZE)
        if free.sum() < _FEW:
            return np.ones_like(free)
        parts = np.zeros(len(free), int)
        parts[free] = self._parts(self.points[free], self.detail[free])
        detail = np.bincount(parts, self.detail * (parts > 0))
        central = self.detail * (parts > 0) / (1 + (self.points**2).sum(axis=1))
        sizeable = np.flatnonzero(detail[parts] > _LEAST_PART * detail.max())
        if near is None:
            chosen = np.bincount(parts, central).argmax()
        else:
            away = np.linalg.norm(self.points[sizeable] - (near - self.middle) / self.spread, axis=1)
            chosen = parts[sizeable[away.argmin()]]
        centre, radius = _ball_around(self.points[parts == chosen])
        outlying = np.bincount(parts, self.detail * (np.linalg.norm(self.points - centre, axis=1) > _FRINGE * radius))
        beside = np.flatnonzero((detail > _LEAST_PART * detail[chosen]) & (outlying < 0.05 * detail))
        return np.isin(parts, [chosen, *beside])

    def _parts(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each point, the number of its connected part; 0 for a floater."""
        cells = tuple(((points - points.min(axis=0)) / self.cell).astype(int).T)
        grid = np.zeros([each.max() + 1 for each in cells], np.float32)
        np.add.at(grid, cells, weights)
        around = ndimage.uniform_filter(grid, 3, mode="constant")
        dense = (grid > 0) & (
            around > _SPARSE * np.quantile(around[cells], 0.75, weights=weights, method="inverted_cdf")
        )
        return ndimage.label(dense, np.ones((3, 3, 3)))[0][cells]

    def grounded(self, members: np.ndarray, supports: list[Plane]) -> np.ndarray:
        """With the object's feet, which lie within a plane's thickness."""
        for plane in supports:
            heights = plane.heights(self.points)
            ankles = members & (heights < _HAZE * plane.thickness + self.cell)
            low = np.flatnonzero((heights > 0) & plane.holds(self.points, _HAZE))
            flat = self.points - heights[:, None] * plane.normal
            gaps = KDTree(flat[ankles]).query(flat[low], distance_upper_bound=self.cell / 2)[0]
            members = members | np.isin(np.arange(len(members)), low[np.isfinite(gaps)])
        return members

    def supporting(self, plane: Plane, members: np.ndarray) -> Plane | None:
        """The plane, facing the object, if the object is on one side of it and it spreads out around the object."""
        own, held = self.points[members], plane.holds(self.points)
        above = np.average(plane.heights(own) > 0, weights=self.detail[members])
        across = np.linalg.svd(plane.normal[None])[2][1:].T
        centre = np.median(own, axis=0)
        footprint, spread_out = (own - centre) @ across, (self.points[held] - centre) @ across
        turns = np.arange(_SECTORS) * 2 * np.pi / _SECTORS
        ways = np.array([np.cos(turns), np.sin(turns)])
        beyond = spread_out @ ways > np.quantile(footprint @ ways, 0.99, axis=0) + 2 * self.cell
        shares = self.surface[held] @ beyond / self.surface[held].sum()
        is_under = (np.quantile(spread_out @ ways, 0.99, axis=0) > 0).all()
        facing = plane if above > 0.5 else plane._replace(normal=-plane.normal)
        # The side of a box also spreads around its handle, but has most of the scene behind it.
        behind = np.average(facing.heights(self.points) < -plane.thickness, weights=self.surface)
        is_around = is_under and np.median(shares) > _AROUND
        return facing if is_around and max(above, 1 - above) > _ONE_SIDED and behind < 0.5 else None


def _fitted(points: np.ndarray, held: np.ndarray) -> Plane:
    """The slab that these of the points begin, grown for as long as it is denser than what lies beside it."""
    for _ in range(4):
        centre = points[held].mean(axis=0)
        normal = np.linalg.svd(points[held] - centre, full_matrices=False)[2][2]
        heights = np.abs((points - centre) @ normal)
        # Four times the median height takes in all but 1% of a normal distribution.
        thickness = float(np.clip(4 * np.median(heights[held]), _THIN, _THICKEST))
        held = heights < thickness
    return Plane(centre, normal, thickness)
