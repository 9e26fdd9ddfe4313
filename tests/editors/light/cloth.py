"""A folded, rounded thing whose paint, shading and gloss are known."""

import numpy as np

from editors.light.linear import to_linear, to_srgb

Y, X = np.mgrid[-110:110, -110:110].astype(np.float32)
BODY = np.hypot(X, Y) < 100
INNER = np.hypot(X, Y) < 90
SHADING = (0.45 * np.sin(X / 7 + Y / 23) - Y / 250 - 0.15).astype(np.float32)
"""A logarithm."""
GLINT = np.exp(-((X - 30) ** 2 + (Y + 40) ** 2) / 60).astype(np.float32)


def photographed(paint, gloss=0.0, shading=SHADING):
    lit = to_linear(np.float32(paint)) * np.exp(shading)[..., None] + np.float32(gloss) * GLINT[..., None]
    return np.where(BODY[..., None], to_srgb(lit), np.float32(0.9))
