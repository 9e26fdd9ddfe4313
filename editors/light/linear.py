"""Linear light, in which shading multiplies and gloss adds."""

import cv2
import numpy as np

from editors.base import Matte, Picture
from editors.pixels.filters import power

_TO_LUMINANCE = np.array([[0.2126, 0.7152, 0.0722]], np.float32)


def to_linear(picture: Picture) -> Picture:
    values = np.maximum(picture, 0, dtype=np.float32)
    linear = np.asarray(power((values + 0.055) * (1 / 1.055), 2.4))
    return np.multiply(values, 1 / 12.92, out=linear, where=values <= 0.04045)


def to_srgb(linear: Picture) -> Picture:
    values = np.clip(linear, 0, 1, dtype=np.float32)
    return np.minimum(12.92 * values, 1.055 * power(np.maximum(values, 0.0031308), 1 / 2.4) - 0.055)


def brightness(linear: np.ndarray) -> Matte:
    """The luminance of a picture, of a list of colours or of one colour."""
    return cv2.transform(linear, _TO_LUMINANCE) if linear.ndim == 3 else linear @ _TO_LUMINANCE[0]


def strongest(colours: np.ndarray) -> np.ndarray:
    """Each colour's largest channel; numpy is slow along an axis of three."""
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def weakest(colours: np.ndarray) -> np.ndarray:
    return np.minimum(np.minimum(colours[..., 0], colours[..., 1]), colours[..., 2])


def typical(colours: np.ndarray, darkest: float, brightest: float) -> np.ndarray:
    """The mean of the colours between two quantiles of brightness."""
    ordered = colours[brightness(colours).argsort()]
    return ordered[int(darkest * len(ordered)) : int(brightest * len(ordered)) + 1].mean(0)
