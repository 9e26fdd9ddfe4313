"""What covers a patch, told by how it differs from the patch as it was last seen."""

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import blur, grow, opened, ramp, shrink
from multiview.pictures.views import Frame

_FLARE = 30
"""In levels. Added before logarithms are taken, so that reflections in dark paintwork count for little."""
_SLIP, _SHEEN = 2, 7
"""In pixels: how far skin and cloth slip from one frame to the next, and how far a highlight or a fold may wander."""
_VIVID = 0.5
"""Colours more saturated than this differ mostly by the gloss on them."""
_BRIGHTER, _OTHER_HUE = 0.4, 0.08
"""The changes, as logarithms of levels, from which a pixel is another thing. A shadow changes less."""
_MOST_EXPOSURE = 0.15
"""The most that the whole patch's light is taken to change between two frames."""
_FRINGE = 0.5
"""The share of such a change that is enough beside a pixel which has all of it."""


def tones(picture: Frame) -> np.ndarray:
    """Brightness and two axes of hue."""
    logs = np.log(blur(picture.astype(np.float32), 0.7) + _FLARE)
    axes = cv2.transform(logs, np.array([[1 / 3, 1 / 3, 1 / 3], [0.7, 0, -0.7], [-0.4, 0.8, -0.4]], np.float32))
    axes[..., 1:] /= 1 + np.hypot(axes[..., 1:2], axes[..., 2:]) / _VIVID
    return axes


def strangeness(seen: np.ndarray, known: np.ndarray, clear: Mask) -> np.ndarray:
    """How far each pixel's tones are from those known at its place, and from all around it; 1 is another thing.

    `clear` was uncovered a frame ago.
    """
    change = np.median((seen - known)[clear, 0]) if clear.any() else 0
    seen = seen - np.array([np.clip(change, -_MOST_EXPOSURE, _MOST_EXPOSURE), 0, 0], np.float32)
    windows = [np.ones((2 * radius + 1,) * 2, np.uint8) for radius in (_SLIP, _SHEEN)]
    beyond = np.maximum([np.maximum(seen - cv2.dilate(known, w), cv2.erode(known, w) - seen) for w in windows], 0)
    return np.linalg.norm(beyond / np.array([_BRIGHTER, _OTHER_HUE, _OTHER_HUE], np.float32), axis=-1)


def covered(strange: np.ndarray, paint: Mask, before: Mask) -> Mask:
    """A thing in front comes from outside the paint, or was there `before`. A glint does neither."""
    solid = opened(strange[1] > 1, 1)
    near = grow(solid, _SHEEN) | before | (strange[1] > _FRINGE)
    _, labels = cv2.connectedComponents(((strange[0] > _FRINGE) & near).view(np.uint8))
    things = np.intersect1d(labels[solid], labels[~grow(paint, 2) | before])
    hidden = np.isin(labels, things[things > 0])
    # Here and there it has the colour of what it covers.
    return hidden | shrink(grow(hidden, 3), 3)


def uncovered_share(strange: np.ndarray, hidden: Mask) -> Matte:
    """Soft at the outline of what covers, as far as its colour is mixed there."""
    mixed = np.maximum(ramp(strange[0], 0.1, 2 * _FRINGE) * grow(hidden, 1.5), shrink(hidden, 1))
    return 1 - blur(mixed.astype(np.float32), 0.5)
