"""Real spherical harmonics up to degree 3, in the order and with the signs of 3D Gaussian Splatting."""

import numpy as np
from numba import njit

MAX_DEGREE = 3
C0 = 0.28209479177387814
_C1 = 0.4886025119029199
_C2 = (1.0925484305920792, 0.31539156525252005, 0.5462742152960396)
_C3 = (0.5900435899266435, 2.890611442640554, 0.4570457994644658, 0.3731763325901154, 1.445305721320277)


@njit(cache=True, fastmath=True, inline="always")
def fill_basis(x: float, y: float, z: float, basis: np.ndarray) -> None:
    """The 15 functions above degree 0, in a unit direction."""
    xx, yy, zz = x * x, y * y, z * z
    basis[0], basis[1], basis[2] = -_C1 * y, _C1 * z, -_C1 * x
    basis[3] = _C2[0] * x * y
    basis[4] = -_C2[0] * y * z
    basis[5] = _C2[1] * (3 * zz - 1)
    basis[6] = -_C2[0] * x * z
    basis[7] = _C2[2] * (xx - yy)
    basis[8] = -_C3[0] * y * (3 * xx - yy)
    basis[9] = _C3[1] * x * y * z
    basis[10] = -_C3[2] * y * (5 * zz - 1)
    basis[11] = _C3[3] * z * (5 * zz - 3)
    basis[12] = -_C3[2] * x * (5 * zz - 1)
    basis[13] = _C3[4] * z * (xx - yy)
    basis[14] = -_C3[0] * x * (xx - 3 * yy)


@njit(cache=True, fastmath=True, inline="always")
def direction_gradient(x: float, y: float, z: float, g: np.ndarray) -> tuple[float, float, float]:
    """The gradient along the unit sphere, given the gradient `g` of the 15 functions."""
    xx, yy, zz = x * x, y * y, z * z
    dx = -_C1 * g[2] + _C2[0] * (y * g[3] - z * g[6]) + 2 * _C2[2] * x * g[7] + _C3[1] * y * z * g[9]
    dx += -_C3[0] * (6 * x * y * g[8] + 3 * (xx - yy) * g[14]) - _C3[2] * (5 * zz - 1) * g[12]
    dx += 2 * _C3[4] * x * z * g[13]
    dy = -_C1 * g[0] + _C2[0] * (x * g[3] - z * g[4]) - 2 * _C2[2] * y * g[7] + _C3[1] * x * z * g[9]
    dy += -_C3[0] * (3 * (xx - yy) * g[8] - 6 * x * y * g[14]) - _C3[2] * (5 * zz - 1) * g[10]
    dy -= 2 * _C3[4] * y * z * g[13]
    dz = _C1 * g[1] - _C2[0] * (y * g[4] + x * g[6]) + 6 * _C2[1] * z * g[5] + _C3[1] * x * y * g[9]
    dz += -10 * _C3[2] * z * (y * g[10] + x * g[12]) + _C3[3] * (15 * zz - 3) * g[11] + _C3[4] * (xx - yy) * g[13]
    outward = x * dx + y * dy + z * dz
    return dx - outward * x, dy - outward * y, dz - outward * z


def basis_at(directions: np.ndarray) -> np.ndarray:
    """The 15 functions above degree 0, for each of some unit directions."""
    basis = np.empty((len(directions), 15))
    for (x, y, z), row in zip(directions, basis, strict=True):
        fill_basis.py_func(x, y, z, row)
    return basis
