"""Orders of cameras, and camera moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from scenes.splats.camera import Camera, Point
from scenes.splats.gaussians import Splats

_ORBIT_FOCAL = 1.4
"""In picture sides: about 40 degrees of view."""


def focus_of(cameras: Sequence[Camera]) -> Point:
    """The point nearest to all lines of sight; for parallel or outward ones, a point ahead of the cameras."""
    positions, sights = np.array([c.position for c in cameras]), np.array([c.axes[2] for c in cameras])
    across = np.eye(3) - sights[:, :, None] * sights[:, None]
    ahead = positions.mean(axis=0) + 2 * np.linalg.norm(np.ptp(positions, axis=0)) * sights.mean(axis=0)
    pull = 1e-3 * len(cameras)
    focus = np.linalg.solve(across.sum(0) + pull * np.eye(3), np.einsum("nij,nj->i", across, positions) + pull * ahead)
    return focus if np.median(np.einsum("ni,ni->n", focus - positions, sights)) > 0 else ahead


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


def orbit(splats: Splats, up: Point, rings: Sequence[tuple[float, int]], side: int) -> list[Camera]:
    """Square cameras around the bulk of the Gaussians: for each ring, its elevation in degrees and its view count."""
    means = splats.means.cpu().numpy()
    sound = np.isfinite(means).all(axis=1)
    solid = sound & (splats.opacities[:, 0].cpu().numpy() > -1)
    means = means[solid if solid.sum() > 10 else sound].astype(float)
    centre = np.quantile(means, [0.02, 0.98], axis=0).mean(axis=0)
    middle = np.median(means, axis=0)
    # An object is framed whole. A room or a landscape has a long tail of background, which is left out.
    bulk = 2.5 * np.median(np.linalg.norm(means - middle, axis=1))
    radius = np.quantile(np.linalg.norm(means - centre, axis=1), 0.99)
    centre, radius = (centre, max(radius, 0.01)) if radius <= bulk else (middle, max(bulk, 0.01))
    tilt = Rotation.align_vectors([up], [[0, 0, 1]])[0]
    cameras = []
    for elevation, count in rings:
        for turn in np.arange(count) * 360 / count:
            direction = (tilt * Rotation.from_euler("xz", [-elevation, turn], degrees=True)).apply([0, -1, 0])
            position = centre + 2.3 * _ORBIT_FOCAL * radius * direction
            cameras.append(Camera.looking_at(centre, position, up, _ORBIT_FOCAL * side, (side, side)))
    return cameras
