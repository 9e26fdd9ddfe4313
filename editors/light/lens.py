"""The blur that the lens, the shutter and the codec left in a picture, for new paint to share."""

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, core, luminance, masked_blur

_SHARPEST = 1.25
"""How much sharper than the source an edit may be."""


def in_focus_of(source: Picture, picture: Picture, mask: Mask) -> Picture:
    """Soften the picture where it is much sharper than the lens, the shutter or the codec left the source."""
    inside, reach = core(mask, 3), np.sqrt(np.count_nonzero(mask)) / 10
    softer = blur(picture, 1.1)
    allowed = _SHARPEST * _sharpness(source, inside, reach)
    sharp, soft = _sharpness(picture, inside, reach), _sharpness(softer, inside, reach)
    share = np.clip((sharp - allowed) / np.maximum(sharp - soft, 1e-3), 0, 1)
    return picture + share[..., None] * (softer - picture)


def _sharpness(picture: Picture, inside: Mask, reach: float) -> Matte:
    """The finest detail over the next coarser, around each pixel. Flat areas say nothing, and take the subject's."""
    grey = luminance(picture)
    soft = blur(grey, 0.8)
    bands = np.abs(np.dstack([grey - soft, soft - blur(soft, 2.2)]))
    local = masked_blur(bands, inside, reach) + bands[inside].mean(0) + np.float32(1e-5)
    return local[..., 0] / local[..., 1]
