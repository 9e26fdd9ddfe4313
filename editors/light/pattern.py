"""Telling a surface's old pattern from the light on it: colour Retinex (Funt et al., 1992)."""

import cv2
import numpy as np
from scipy.fft import dctn, idctn, next_fast_len

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import (
    blur,
    channel_sum,
    core,
    luminance,
    masked_blur,
    per_pixel,
    ramp,
    resize,
    scaled,
    size_of,
)

_HUE_EDGE = 0.03, 0.07
_BRIGHTNESS_EDGE = 0.2, 0.4
"""The slopes, in logarithms a pixel, between which an edge goes from light to paint."""
_HUE_FLOOR, _BRIGHTNESS_FLOOR = 0.03, 0.012
"""Added to linear light before logarithms are taken: below these, hue and brightness are mostly noise."""


def paint_edges(linear: Picture) -> tuple[Matte, Matte]:
    """Where the hue changes abruptly, and where the brightness changes severalfold. Light seldom does the first."""
    # The median removes thin lines and glints, which are relief.
    plain = blur(cv2.medianBlur(linear, 5), 0.7)
    level = channel_sum(plain) / 3
    greys = per_pixel(level, plain)
    hue = (plain - greys) / (greys + np.float32(_HUE_FLOOR))
    steps = _slope(np.log(level + np.float32(_BRIGHTNESS_FLOOR)))
    return ramp(_slope(hue), *_HUE_EDGE), ramp(steps, *_BRIGHTNESS_EDGE)


def is_bold(picture: Picture, mask: Mask) -> bool:
    """Whether three quarters of a subject have a strong pattern: spots and stripes score 0.2 to 0.4, fur under 0.1."""
    size = scaled(size_of(mask), min(1.0, 300 / np.sqrt(np.count_nonzero(mask))))
    grey, inside = resize(luminance(picture), size), core(resize(mask, size), 0)
    extent = np.sqrt(np.count_nonzero(inside))
    contrast = masked_blur(np.abs(grey - masked_blur(grey, inside, extent / 40)), inside, extent / 25)
    return bool(np.quantile(contrast[inside], 0.25) > 0.17 * grey[inside].mean())


def widened(edges: Matte) -> Matte:
    """An edge's steepest pixels, with its shoulders."""
    return blur(cv2.dilate(edges, np.ones((5, 5), np.uint8)), 0.7)


def integrated(values: Matte, kept: Matte, reach: float) -> Matte:
    """The picture whose gradients are closest to the kept ones, and which falls to zero past `reach` pixels."""
    across = np.diff(values, axis=1, append=values[:, -1:]) * kept
    down = np.diff(values, axis=0, append=values[-1:]) * kept
    divergence = np.diff(across, axis=1, prepend=0) + np.diff(down, axis=0, prepend=0)
    shape = [next_fast_len(count, real=True) for count in values.shape]
    rows, columns = (2 * np.cos(np.pi * np.arange(count) / count) - 2 for count in shape)
    stiffness = (rows[:, None] + columns - 1 / reach**2).astype(np.float32)
    whole = idctn(dctn(divergence.astype(np.float32), s=shape, norm="ortho") / stiffness, norm="ortho")
    return np.ascontiguousarray(whole[: values.shape[0], : values.shape[1]])


def _slope(values: np.ndarray) -> Matte:
    slopes = [cv2.Sobel(values, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
    squares = slopes[0] ** 2 + slopes[1] ** 2
    return np.sqrt(channel_sum(squares) if squares.ndim == 3 else squares)
