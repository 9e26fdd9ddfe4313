"""Orders of cameras, and camera moves."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from scenes.splats.camera import Camera, Point
from scenes.splats.gaussians import Splats

_TRUST_IN_TOPS = 0.05
"""Small enough to matter only where the cameras turn by less than about 45 degrees."""
_NORMAL_LENS, _WIDEST_LENS = math.radians(20), math.radians(36)
"""From the middle of the picture to its edge."""
_WHOLE = 0.998
"""The share of an object's Gaussians that bound it."""
_MARGIN = 1.12
_SMALLEST_BALL = 0.01
"""Rasterisers draw nothing that is nearer to a camera than this."""


def focus_of(cameras: Sequence[Camera]) -> Point:
    """The point nearest to all lines of sight; for parallel or outward ones, a point ahead of the cameras."""
    positions, sights = np.array([c.position for c in cameras]), np.array([c.axes[2] for c in cameras])
    across = np.eye(3) - sights[:, :, None] * sights[:, None]
    ahead = positions.mean(axis=0) + 2 * np.linalg.norm(np.ptp(positions, axis=0)) * sights.mean(axis=0)
    pull = 1e-3 * len(cameras)
    focus = np.linalg.solve(across.sum(0) + pull * np.eye(3), np.einsum("nij,nj->i", across, positions) + pull * ahead)
    return focus if np.median(np.einsum("ni,ni->n", focus - positions, sights)) > 0 else ahead


def up_of(cameras: Sequence[Camera]) -> Point:
    """People pitch a camera and seldom roll it, so up is across all their rights. Their tops settle the rest."""
    rights, tops = np.array([c.axes[0] for c in cameras]), -np.mean([c.axes[1] for c in cameras], axis=0)
    up = np.linalg.eigh(rights.T @ rights / len(rights) - _TRUST_IN_TOPS * np.outer(tops, tops))[1][:, 0]
    return up if up @ tops >= 0 else -up


def differences(cameras: Sequence[Camera]) -> np.ndarray:
    """How much the picture changes between any two cameras, in rough radians."""
    positions = np.array([camera.position for camera in cameras])
    distance = max(np.median(np.linalg.norm(positions - focus_of(cameras), axis=1)), 1e-12)
    poses = np.column_stack([positions / distance, [camera.axes.ravel() / 2 for camera in cameras]])
    return cdist(poses, poses).astype(np.float32)


def tour(cameras: Sequence[Camera]) -> list[int]:
    """An order with small steps, for a tracker to follow. Cameras that are already in such an order keep it."""
    cost, given = differences(cameras) ** 2, np.arange(len(cameras))
    order, free = [int(cost.sum(axis=1).argmax())], np.ones(len(cameras), bool)
    for _ in given[1:]:
        free[order[-1]] = False
        order.append(int(np.where(free, cost[order[-1]], np.inf).argmin()))
    path = _untangled(np.array(order), cost)
    steps, own = cost[path[:-1], path[1:]], cost[given[:-1], given[1:]]
    return (given if own.sum() <= 1.5 * steps.sum() else path).tolist()


def _untangled(order: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """2-opt: reverse any stretch for as long as that shortens the path. A free stop at both ends lets them move."""
    cost, path = np.pad(cost, (0, 1)), np.array([-1, *order, -1])
    for _ in range(20):
        before = path.copy()
        for first in range(1, len(path) - 2):
            a, b, c, d = path[first - 1], path[first], path[first:-1], path[first + 1 :]
            gain = cost[a, b] + cost[c, d] - cost[a, c] - cost[b, d]
            if gain.max() > 1e-6:
                end = first + gain.argmax() + 1
                path[first:end] = path[first:end][::-1].copy()
        if np.array_equal(before, path):
            break
    return path[1:-1]


def fly_through(cameras: Sequence[Camera], count: int) -> list[Camera]:
    """A smooth, even move along these cameras in their order, with the first one's lens."""
    poses = np.array([[*camera.position, *camera.axes.ravel()] for camera in cameras])
    steps = np.diagonal(differences(cameras), 1).astype(float) + 1e-6
    places = np.concatenate([[0], steps.cumsum()])
    even = make_interp_spline(places, poses, k=1)(np.linspace(0, places[-1], count))
    smooth = gaussian_filter1d(even, np.clip(0.1 / places[-1], 0.005, 0.05) * count, axis=0, mode="nearest")
    left, _, right = np.linalg.svd(smooth[:, 3:].reshape(-1, 3, 3))
    return [replace(cameras[0], axes=a, position=p) for a, p in zip(left @ right, smooth[:, :3], strict=True)]


def ball_around(splats: Splats, centre: Point | None = None) -> tuple[Point, float]:
    """The centre and radius of what these Gaussians draw, but for a few strays."""
    means, sizes = splats.means.cpu().numpy().astype(float), splats.scales.exp().median(dim=1).values.cpu().numpy()
    # A plain part has few Gaussians, and large ones.
    weights = sizes * splats.opacities[:, 0].sigmoid().cpu().numpy() + np.finfo(np.float32).tiny
    sound = np.isfinite(means).all(axis=1) & np.isfinite(weights)
    quantile = partial(np.quantile, axis=0, weights=weights[sound], method="inverted_cdf")
    centre = quantile(means[sound], [1 - _WHOLE, _WHOLE]).mean(axis=0) if centre is None else centre
    reaches = np.linalg.norm(means[sound] - centre, axis=1) + 2 * sizes[sound]
    return centre, max(float(quantile(reaches, _WHOLE)), _SMALLEST_BALL)


def framing_distance(radius: float) -> float:
    """From how far a normal lens shows a ball whole."""
    return _MARGIN * radius / math.sin(_NORMAL_LENS)


def orbit(
    splats: Splats,
    up: Point,
    rings: Sequence[tuple[float, int]],
    side: int,
    centre: Point | None = None,
    distance: float | None = None,
) -> list[Camera]:
    """Square cameras around an object: for each ring, its elevation in degrees and its view count.

    From nearer than a normal lens needs, the lens widens to keep the object whole, up to a limit.
    """
    centre, radius = ball_around(splats, centre)
    distance = distance or framing_distance(radius)
    lens = np.clip(math.asin(min(_MARGIN * radius / distance, 1)), _NORMAL_LENS, _WIDEST_LENS)
    focal, tilt = side / 2 / math.tan(lens), Rotation.align_vectors([up], [[0, 0, 1]])[0]
    angles = [(-elevation, 360 * step / count) for elevation, count in rings for step in range(count)]
    directions = (tilt * Rotation.from_euler("xz", angles, degrees=True)).apply([0, -1, 0])
    return [Camera.looking_at(centre, centre + distance * each, up, focal, (side, side)) for each in directions]
