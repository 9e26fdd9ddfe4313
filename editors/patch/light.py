"""Telling light from paint, so that the scene's light can fall on the reference's paint."""

import cv2
import numpy as np
from scipy.fft import dctn, idctn

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, fill, luminance, masked_blur, ramp, resize, scaled, shrink, size_of

_DARKEST = 0.06
"""Added to brightness before its logarithm is taken: below it there is mostly noise."""
_EXTENT = 150
"""The subject's size, as the side of a square of its area, at which light is told from paint."""
_HUE_EDGE = 0.035, 0.07
_BRIGHTNESS_EDGE = 0.14, 0.28
"""The slopes, in logarithms a pixel at that size, between which an edge goes from light to paint."""


def log_brightness(picture: Picture) -> Matte:
    return np.log(luminance(picture) + np.float32(_DARKEST))


def shading(picture: Picture, mask: Mask) -> tuple[Matte, Matte]:
    """The logarithm of the light on the subject, and of its fine relief, both without the pattern of its coat.

    This is colour Retinex: a sharp edge at which the hue changes, or the brightness changes severalfold, is paint.
    What remains of the gradients is integrated again.
    """
    size = size_of(mask)
    zoom = min(1.0, _EXTENT / np.sqrt(np.count_nonzero(mask)))
    small_size = scaled(size, zoom)
    inside = core(resize(mask, small_size), 1)
    small = fill(resize(picture, small_size), inside)
    brightness = log_brightness(small)
    is_light = 1 - _paint_edges(small)
    light = _integrated(brightness, is_light * inside)
    light = fill(light - light[inside].mean(), inside)

    smooth = blur(light, 1.2)
    whole = log_brightness(picture)
    weights = core(mask, 1 / zoom)
    relief = (
        (whole - masked_blur(whole, weights, 1.2 / zoom)) * resize(is_light, size) * blur(weights.astype(np.float32), 1)
    )
    # A glossy black coat has far more contrast than the light gives a matt or a pale one.
    return resize(_limited(smooth, inside, 0.28), size), _limited(relief, weights, 0.09)


def core(mask: Mask, pixels: float) -> Mask:
    """The mask without its outline, whose pixels are partly background; all of it if it is too thin for that."""
    inner = shrink(mask, pixels)
    if np.count_nonzero(inner) > 0.3 * np.count_nonzero(mask):
        return inner
    return mask if mask.any() else ~mask


def white_level(picture: Picture) -> float:
    """How bright a white thing is in this picture, judged by its brightest parts."""
    return float(np.quantile(resize(picture, scaled(size_of(picture), min(1, 96 / max(picture.shape)))).max(-1), 0.98))


def busyness(picture: Picture, mask: Mask) -> float:
    """The mean gradient on a subject, at one size for all subjects."""
    size = scaled(size_of(mask), min(1.0, _EXTENT / np.sqrt(np.count_nonzero(mask))))
    small, inside = resize(luminance(picture), size), core(resize(mask, size), 2)
    slopes = [np.diff(small, axis=axis, append=small.take([-1], axis)) for axis in (0, 1)]
    return float(np.hypot(*slopes)[inside].mean())


def is_bold(picture: Picture, mask: Mask) -> bool:
    """Whether three quarters of a subject have a strong pattern: spots and stripes score 0.2 to 0.4, fur under 0.1."""
    size = scaled(size_of(mask), min(1.0, 2 * _EXTENT / np.sqrt(np.count_nonzero(mask))))
    grey, inside = resize(luminance(picture), size), core(resize(mask, size), 0)
    extent = np.sqrt(np.count_nonzero(inside))
    contrast = masked_blur(np.abs(grey - masked_blur(grey, inside, extent / 40)), inside, extent / 25)
    return bool(np.quantile(contrast[inside], 0.25) > 0.17 * grey[inside].mean())


def _paint_edges(picture: Picture) -> Matte:
    # The median removes thin lines and highlights, which are relief.
    plain = blur(cv2.medianBlur(picture, 5), 0.7)
    logs = np.log(plain + np.float32(2 * _DARKEST))
    hue = logs - logs.mean(-1, keepdims=True)
    edges = np.maximum(ramp(_slope(hue), *_HUE_EDGE), ramp(_slope(log_brightness(plain)[..., None]), *_BRIGHTNESS_EDGE))
    return blur(cv2.dilate(edges, np.ones((5, 5), np.uint8)), 0.7)


def _slope(values: np.ndarray) -> Matte:
    slopes = [cv2.Sobel(values, cv2.CV_32F, *order, scale=1 / 8).reshape(values.shape) for order in ((1, 0), (0, 1))]
    return np.sqrt((slopes[0] ** 2 + slopes[1] ** 2).sum(-1))


def _integrated(values: Matte, kept: Matte) -> Matte:
    """The picture whose gradients are closest to the kept ones, pulled gently to zero so that errors don't travel."""
    across = np.diff(values, axis=1, append=values[:, -1:]) * kept
    down = np.diff(values, axis=0, append=values[-1:]) * kept
    divergence = np.diff(across, axis=1, prepend=0) + np.diff(down, axis=0, prepend=0)
    rows, columns = (2 * np.cos(np.pi * np.arange(count) / count) - 2 for count in values.shape)
    stiffness = rows[:, None] + columns - (1.5 / _EXTENT) ** 2
    return idctn(dctn(divergence, norm="ortho") / stiffness, norm="ortho").astype(np.float32)


def _limited(values: Matte, where: Mask, spread: float) -> Matte:
    values = values * np.float32(spread / np.hypot(spread, values[where].std()) * 1.2)
    return np.float32(3.5 * spread) * np.tanh(values / np.float32(3.5 * spread))
