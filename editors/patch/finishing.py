"""Making new paint belong to its picture: the scene's light, the subject's relief, and the lens's focus."""

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.filters import blur, luminance, masked_blur, resize, scaled, size_of
from editors.patch.light import core

T = dict(want=1.0, least=0.3, most=1.3, crisp=1.25)
_JUDGED_EXTENT = 150


def busyness(picture: Picture, mask: Mask) -> float:
    """The mean gradient on a subject, at one size for all subjects."""
    size = scaled(size_of(mask), min(1.0, _JUDGED_EXTENT / np.sqrt(np.count_nonzero(mask))))
    small, inside = resize(luminance(picture), size), core(resize(mask, size), 2)
    slopes = [np.diff(small, axis=axis, append=small.take([-1], axis)) for axis in (0, 1)]
    return float(np.hypot(*slopes)[inside].mean())


def relief_amount(paint: Picture, relief: Matte, mask: Mask, wanted: float) -> float:
    """How much of the subject's own relief makes the coat as busy as the reference's.

    Smooth paint needs all of it to keep its panels and highlights; on feathers or fur it would be there twice.
    """
    bare, full = (busyness(paint * np.exp(amount * relief)[..., None], mask) ** 2 for amount in (0, 1))
    missing = max(0.0, (T["want"] * wanted) ** 2 - bare)
    return float(np.clip(np.sqrt(missing / max(full - bare, 1e-9)), T["least"], T["most"]))


def lit(paint: Picture, gain: Matte) -> Picture:
    """Light too strong for one channel spills into the others, so that a highlight turns white and not another hue."""
    picture = paint * gain[..., None]
    brightest = np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2])
    excess = np.maximum(brightest - 1, 0)[..., None]
    return np.minimum(picture / (1 + excess) + excess, 1)


def in_focus_of(source: Picture, picture: Picture, mask: Mask) -> Picture:
    """Soften the picture where it is much sharper than the lens, the shutter or the codec left the source."""
    inside, reach = core(mask, 3), np.sqrt(np.count_nonzero(mask)) / 10
    softer = blur(picture, 1.1)
    allowed = T["crisp"] * _sharpness(source, inside, reach)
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
