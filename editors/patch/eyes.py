"""Eyes: a face with one missing is ruined, and they are smaller than the tokens that steer the patches."""

import cv2
import numpy as np

from editors.base import Matte, Picture
from editors.filters import blur, fill, pixel_grid, ramp, resize, scaled, size_of
from editors.patch.light import core, log_brightness
from editors.patch.parts import Described

_EXTENT = 200
"""The subject's size, as the side of a square of its area, at which eyes are sought."""
_SIGMAS = (1.6, 2.4, 3.6)
_DARK_ENOUGH = 0.26


def lost_eyes(subject: Described, kinship: np.ndarray, edited: Picture) -> Matte:
    """Where the source has a round dark spot that is a part of its own, in a face that the reference has too, and the
    edit has none."""
    size = size_of(subject.mask)
    working = scaled(size, min(1.0, _EXTENT / subject.extent))
    inside = core(resize(subject.mask, working), 3)
    before, after = (_dark_spots(fill(resize(each, working), inside)) for each in (subject.picture, edited))
    strongest = before.max(0)
    # A spot of a pattern has many tokens like it; an eye has only its neighbours and its twin.
    company = resize(subject.spread(subject.same_part(0.12).sum(1, keepdims=True))[..., 0], working)
    company /= np.median(company[inside])
    nearby = np.ones((11, 11), np.uint8)
    is_eye = (strongest == cv2.dilate(strongest, nearby)) & inside
    # Eyes and a nose stand out from all other spots.
    crowd = np.sort(strongest[is_eye])[::-1][6:7].sum()
    is_eye &= (strongest > max(_DARK_ENOUGH, 1.1 * crowd)) & (company < 1.1)
    is_eye &= resize(subject.spread(kinship[:, None])[..., 0], working) > 0.65
    is_lost = cv2.dilate(after.max(0), nearby) < 0.6 * np.minimum(strongest, 1.5 * _DARK_ENOUGH)
    cover = np.zeros(working[::-1], np.float32)
    for y, x in np.argwhere(is_eye & is_lost):
        radius = 1.5 * _SIGMAS[before[:, y, x].argmax()]
        distance = np.linalg.norm(pixel_grid(working) - np.array([x, y], np.float32), axis=-1)
        cover = np.maximum(cover, ramp(distance, 1.6 * radius, 0.9 * radius))
    return resize(cover, size)


def _dark_spots(picture: Picture) -> np.ndarray:
    """For each scale, the smaller curvature of brightness: large only where it rises in every direction."""
    spots = []
    for sigma in _SIGMAS:
        smooth = blur(log_brightness(picture), sigma)
        xx, xy, yy = (cv2.Sobel(smooth, cv2.CV_32F, 2 - order, order, scale=0.25) for order in range(3))
        spots.append(sigma**2 * ((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)))
    return np.stack(spots)
