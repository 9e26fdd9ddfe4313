"""The blur that the lens, the shutter and the codec left in a picture, for new paint to share."""

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, core, luminance, masked_blur, per_pixel

_SHARPEST = 1.25
"""How much sharper than the source an edit may be."""


def in_focus_of(source: Picture, picture: Picture, mask: Mask) -> Picture:
    """Soften the picture where it is much sharper than the lens, the shutter or the codec left the source."""
    inside, reach = core(mask, 3), np.sqrt(np.count_nonzero(mask)) / 10
    softer = blur(picture, 1.1)
    allowed = _SHARPEST * _sharpness(source, inside, reach)
    sharp, soft = _sharpness(picture, inside, reach), _sharpness(softer, inside, reach)
    share = np.clip((sharp - allowed) / np.maximum(sharp - soft, 1e-3), 0, 1)
    return picture + per_pixel(share, picture) * (softer - picture)


def _sharpness(picture: Picture, inside: Mask, reach: float) -> Matte:
    """The finest detail over the next coarser, around each pixel. Flat areas say nothing, and take the subject's."""
    grey = luminance(picture)
    soft = blur(grey, 0.8)
    fine, coarse = (
        masked_blur(band, inside, reach) + np.float32(cv2.mean(band, inside.view(np.uint8))[0] + 1e-5)
        for band in (cv2.absdiff(grey, soft), cv2.absdiff(soft, blur(soft, 2.2)))
    )
    return fine / coarse
