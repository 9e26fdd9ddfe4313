"""From 3D Gaussians to coloured ellipses on the screen (EWA splatting), and the gradients back.

An ellipse is a row of ten numbers: centre x and y, the conic's a, b and c, opacity, red, green, blue, depth.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from scenes.raster.harmonics import C0, direction_gradient, fill_basis

X, Y, A, B, C, OPACITY, VALUES, DEPTH, COLUMNS = 0, 1, 2, 3, 4, 5, 6, 9, 10
NEAR = 0.01
_BLUR = 0.3
_CHUNK = 2048
_MATH = {"contract", "reassoc", "arcp", "nsz"}
_inline = njit(fastmath=_MATH, error_model="numpy")

Vector = tuple[float, float, float]


class Eye(NamedTuple):
    """A pinhole camera as the kernels take it: plain floats, with its axes and position in the world."""

    right: Vector
    down: Vector
    forward: Vector
    position: Vector
    focal: tuple[float, float]
    centre: tuple[float, float]
    size: tuple[float, float]
    window: tuple[float, float, float, float]
    """The part of the picture to render."""
    bands: int
    """How many harmonics above degree 0 to use."""
    antialiased: bool


@_inline
def _eye(n: np.ndarray) -> Eye:
    """numba's parallel loops take arrays but no nested tuples, so an `Eye` enters them as its numbers in a row."""
    axes = (n[0], n[1], n[2]), (n[3], n[4], n[5]), (n[6], n[7], n[8])
    lens = (n[12], n[13]), (n[14], n[15]), (n[16], n[17])
    return Eye(*axes, (n[9], n[10], n[11]), *lens, (n[18], n[19], n[20], n[21]), int(n[22]), n[23] > 0)


@_inline
def _start_of(chunk: Any) -> Any:
    """A parallel loop counts in unsigned integers, which would turn later sums into floats."""
    return np.int64(chunk) * _CHUNK


@_inline
def _dot(p: Any, q: Any) -> float:
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]


@_inline
def _mix(a: float, p: Any, b: float, q: Any) -> Vector:
    return a * p[0] + b * q[0], a * p[1] + b * q[1], a * p[2] + b * q[2]


@_inline
def _axes(w: float, x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """The columns of a unit quaternion's rotation."""
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )


@_inline
def _unit(w: float, x: float, y: float, z: float) -> tuple[tuple[float, float, float, float], float]:
    inverse = 1 / math.sqrt(w * w + x * x + y * y + z * z + 1e-30)
    return (w * inverse, x * inverse, y * inverse, z * inverse), inverse


@_inline
def _jacobian_row(eye: Eye, axis: int, offset: Vector, depth: float) -> tuple[Vector, float, float]:
    """How a screen coordinate changes with a world point; the point's slope; the slope held near the picture."""
    side = eye.down if axis else eye.right
    slope = _dot(side, offset) / depth
    focal, centre, size = eye.focal[axis], eye.centre[axis], eye.size[axis]
    held = min(max(slope, (-0.15 * size - centre) / focal), (1.15 * size - centre) / focal)
    return _mix(focal / depth, side, -focal * held / depth, eye.forward), slope, held


@_inline
def _spread(row: Vector, axes: Any, scale: Any) -> Vector:
    return _dot(row, axes[0]) * scale[0], _dot(row, axes[1]) * scale[1], _dot(row, axes[2]) * scale[2]


@njit(cache=True, parallel=True, fastmath=_MATH, error_model="numpy")
def project(eye: np.ndarray, gaussians: tuple[np.ndarray, ...], ellipses: np.ndarray, radii: np.ndarray) -> None:
    """Fill the zeroed `ellipses` and `radii`; both stay zero for a Gaussian that is out of sight."""
    means, quats, scales, opacities, dc, rest = gaussians
    for chunk in prange((len(means) + _CHUNK - 1) // _CHUNK):
        _project_chunk(_eye(eye), (means, quats, scales, opacities, dc, rest), ellipses, radii, _start_of(chunk))


@_inline
def _project_chunk(eye: Eye, gaussians: Any, ellipses: np.ndarray, radii: np.ndarray, first: int) -> None:
    means, quats, scales, opacities, dc, rest = gaussians
    basis = np.empty(15, np.float32)
    for i in range(first, min(first + _CHUNK, len(means))):
        offset = _mix(1.0, (means[i, 0], means[i, 1], means[i, 2]), -1.0, eye.position)
        depth = _dot(eye.forward, offset)
        if not NEAR < depth < 1e10:
            continue
        u, slope_x, _ = _jacobian_row(eye, 0, offset, depth)
        v, slope_y, _ = _jacobian_row(eye, 1, offset, depth)
        axes = _axes(*_unit(quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])[0])
        scale = scales[i, 0], scales[i, 1], scales[i, 2]
        p, q = _spread(u, axes, scale), _spread(v, axes, scale)
        xx, xy, yy = _dot(p, p) + _BLUR, _dot(p, q), _dot(q, q) + _BLUR
        det, middle = xx * yy - xy * xy, (xx + yy) / 2
        radius = np.ceil(3 * math.sqrt(middle + math.sqrt(max(0.01, middle * middle - det))))
        x, y = eye.focal[0] * slope_x + eye.centre[0], eye.focal[1] * slope_y + eye.centre[1]
        x0, y0, x1, y1 = eye.window
        # Written so that a Gaussian with a NaN or an infinity in it fails the test.
        if not (0 < det < np.inf and x0 - radius < x < x1 + radius and y0 - radius < y < y1 + radius):
            continue
        radii[i] = min(radius, 1e9)
        ellipses[i, X], ellipses[i, Y], ellipses[i, DEPTH] = x, y, depth
        ellipses[i, A], ellipses[i, B], ellipses[i, C] = yy / det, -xy / det, xx / det
        ellipses[i, OPACITY] = opacities[i]
        if eye.antialiased:
            ellipses[i, OPACITY] *= math.sqrt(max(0.0, ((xx - _BLUR) * (yy - _BLUR) - xy * xy) / det))
        red, green, blue = C0 * dc[i, 0] + 0.5, C0 * dc[i, 1] + 0.5, C0 * dc[i, 2] + 0.5
        if eye.bands:
            inverse = 1 / math.sqrt(_dot(offset, offset))
            fill_basis(offset[0] * inverse, offset[1] * inverse, offset[2] * inverse, basis)
            for k in range(eye.bands):
                red += basis[k] * rest[i, k, 0]
                green += basis[k] * rest[i, k, 1]
                blue += basis[k] * rest[i, k, 2]
        for channel, value in enumerate((red, green, blue)):
            ellipses[i, VALUES + channel] = value if 0 < value < 1e10 else 0


@njit(cache=True, parallel=True, fastmath=_MATH, error_model="numpy")
def project_backward(
    eye: np.ndarray,
    gaussians: tuple[np.ndarray, ...],
    ellipses: np.ndarray,
    pull: np.ndarray,
    grads: tuple[np.ndarray, ...],
) -> None:
    """Fill the zeroed `grads`, one for each of `gaussians`, from `pull`, the gradient of the ellipses."""
    means, quats, scales, opacities, _, rest = gaussians
    d_means, d_quats, d_scales, d_opacities, d_dc, d_rest = grads
    for chunk in prange((len(means) + _CHUNK - 1) // _CHUNK):
        first = _start_of(chunk)
        _shape_backward(
            _eye(eye),
            (means, quats, scales, opacities),
            ellipses,
            pull,
            (d_means, d_quats, d_scales, d_opacities),
            first,
        )
        _colour_backward(_eye(eye), (means, rest), ellipses, pull, (d_means, d_dc, d_rest), first)


@_inline
def _shape_backward(eye: Eye, gaussians: Any, ellipses: np.ndarray, pull: np.ndarray, grads: Any, first: int) -> None:
    means, quats, scales, opacities = gaussians
    d_means, d_quats, d_scales, d_opacities = grads
    for i in range(first, min(first + _CHUNK, len(means))):
        if ellipses[i, DEPTH] == 0:
            continue
        offset = _mix(1.0, (means[i, 0], means[i, 1], means[i, 2]), -1.0, eye.position)
        depth = _dot(eye.forward, offset)
        u, slope_x, held_x = _jacobian_row(eye, 0, offset, depth)
        v, slope_y, held_y = _jacobian_row(eye, 1, offset, depth)
        quat, inverse_norm = _unit(quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])
        axes, scale = _axes(*quat), (scales[i, 0], scales[i, 1], scales[i, 2])
        p, q = _spread(u, axes, scale), _spread(v, axes, scale)

        # The conic is the inverse covariance, so the covariance's gradient is -conic @ gradient @ conic.
        a, b, c = np.float64(ellipses[i, A]), np.float64(ellipses[i, B]), np.float64(ellipses[i, C])
        d_a, d_b, d_c = pull[i, A], pull[i, B], pull[i, C]
        d_xx = -(a * a * d_a + a * b * d_b + b * b * d_c)
        d_yy = -(b * b * d_a + b * c * d_b + c * c * d_c)
        d_xy = -(2 * a * b * d_a + (a * c + b * b) * d_b + 2 * b * c * d_c)
        d_opacities[i] = pull[i, OPACITY]
        if eye.antialiased and ellipses[i, OPACITY] > 0:
            share, inverse_det = ellipses[i, OPACITY] / opacities[i], a * c - b * b
            d_opacities[i] *= share
            d_square = pull[i, OPACITY] * opacities[i] / (2 * share)
            d_xx += d_square * (_dot(q, q) * inverse_det - share * share * a)
            d_yy += d_square * (_dot(p, p) * inverse_det - share * share * c)
            d_xy -= d_square * 2 * (_dot(p, q) * inverse_det + share * share * b)
        d_p, d_q = _mix(2 * d_xx, p, d_xy, q), _mix(d_xy, p, 2 * d_yy, q)

        d_u = d_v = (0.0, 0.0, 0.0)
        torque = (0.0, 0.0, 0.0)
        for k in range(3):
            axis, d_axis = axes[k], _mix(d_p[k], u, d_q[k], v)
            d_scales[i, k] = _dot(d_axis, axis)
            d_u, d_v = _mix(1.0, d_u, d_p[k] * scale[k], axis), _mix(1.0, d_v, d_q[k] * scale[k], axis)
            torque = _mix(1.0, torque, scale[k], _cross(axis, d_axis))
        # A small turn t changes a unit quaternion by (0, t / 2) * quat.
        imaginary = quat[1], quat[2], quat[3]
        d_imaginary = _mix(quat[0], torque, 1.0, _cross(torque, imaginary))
        d_quats[i, 0] = -2 * inverse_norm * _dot(torque, imaginary)

        forward = eye.forward
        d_slope_x = eye.focal[0] * (pull[i, X] - (_dot(d_u, forward) / depth if held_x == slope_x else 0))
        d_slope_y = eye.focal[1] * (pull[i, Y] - (_dot(d_v, forward) / depth if held_y == slope_y else 0))
        d_depth = pull[i, DEPTH] - (_dot(d_u, u) + _dot(d_v, v) + d_slope_x * slope_x + d_slope_y * slope_y) / depth
        d_mean = _mix(1 / depth, _mix(d_slope_x, eye.right, d_slope_y, eye.down), d_depth, forward)
        for k in range(3):
            d_means[i, k] = d_mean[k]
            d_quats[i, 1 + k] = 2 * inverse_norm * d_imaginary[k]


@_inline
def _cross(p: Vector, q: Vector) -> Vector:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@_inline
def _colour_backward(eye: Eye, gaussians: Any, ellipses: np.ndarray, pull: np.ndarray, grads: Any, first: int) -> None:
    means, rest = gaussians
    d_means, d_dc, d_rest = grads
    basis, d_basis = np.empty(15, np.float32), np.zeros(15, np.float32)
    for i in range(first, min(first + _CHUNK, len(means))):
        red = pull[i, VALUES] * (ellipses[i, VALUES] > 0)
        green = pull[i, VALUES + 1] * (ellipses[i, VALUES + 1] > 0)
        blue = pull[i, VALUES + 2] * (ellipses[i, VALUES + 2] > 0)
        d_dc[i, 0], d_dc[i, 1], d_dc[i, 2] = C0 * red, C0 * green, C0 * blue
        if not eye.bands or red == green == blue == 0:
            continue
        offset = _mix(1.0, (means[i, 0], means[i, 1], means[i, 2]), -1.0, eye.position)
        inverse = 1 / math.sqrt(_dot(offset, offset))
        x, y, z = offset[0] * inverse, offset[1] * inverse, offset[2] * inverse
        fill_basis(x, y, z, basis)
        for k in range(eye.bands):
            d_rest[i, k, 0], d_rest[i, k, 1], d_rest[i, k, 2] = basis[k] * red, basis[k] * green, basis[k] * blue
            d_basis[k] = rest[i, k, 0] * red + rest[i, k, 1] * green + rest[i, k, 2] * blue
        for k, turn in enumerate(direction_gradient(x, y, z, d_basis)):
            d_means[i, k] += turn * inverse
