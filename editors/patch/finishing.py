"""Making new paint belong to its picture: the scene's light, the subject's relief, and the lens's focus."""

from collections.abc import Sequence

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.patch.light import busyness, core, white_level
from editors.patch.palette import Swatch
from editors.pixels.filters import blur, depth, fill, luminance, masked_blur

_RELIEF_RANGE = 0.3, 1.6
_SHARPEST = 1.25
"""How much sharper than the source an edit may be."""


def exposure(source: Picture, swatches: Sequence[Swatch]) -> np.float32:
    """Halfway from the references' exposure to the scene's, short of burning out their brightest paint."""
    ratio = white_level(source) / max(0.1, float(np.mean([each.white for each in swatches])))
    headroom = 0.95 / max(0.1, *(each.brightest for each in swatches))
    return np.float32(np.clip(np.sqrt(ratio), 0.7, np.clip(headroom, 1, 1.5)))


def relief_amount(paint: Picture, relief: Matte, mask: Mask, swatches: Sequence[Swatch]) -> float:
    """How much of the subject's own relief makes the coat as busy as the reference's.

    Smooth paint needs all of it to keep its panels and highlights; on feathers or fur it would be there twice.
    """
    wanted = float(np.mean([each.busyness for each in swatches]))
    bare, full = (busyness(paint * np.exp(amount * relief)[..., None], mask) ** 2 for amount in (0, 1))
    missing = max(0.0, 0.9 * wanted**2 - bare)
    # A bold pattern hides the form beneath it, and needs relief for that reason.
    amount = max(min(np.sqrt(missing / max(full - bare, 1e-9)), 1.1), 20 * np.sqrt(bare))
    return float(np.clip(amount, *_RELIEF_RANGE))


def lit(paint: Picture, gain: Matte) -> Picture:
    """Light too strong for one channel spills into the others, so that a highlight turns white and not another hue."""
    picture = paint * gain[..., None]
    brightest = np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2])
    excess = np.maximum(brightest - 1, 0)[..., None]
    return np.minimum(picture / (1 + excess) + excess, 1)


def joined(picture: Picture, start: Picture, settled: Mask, mask: Mask) -> Picture:
    """New paint, tinted near settled pixels so that it meets them without a step."""
    new = mask & ~settled
    seam = settled & mask & (depth(~new) <= 3)
    if not seam.any():
        return picture
    reach = np.sqrt(np.count_nonzero(mask)) / 30
    step = fill(masked_blur(start - picture, seam, reach), seam)
    # A step is the eye's only clue on a plain surface, and is lost in a pattern.
    plainness = np.exp(-masked_blur(np.abs(luminance(picture) - blur(luminance(picture), 3)), new, 2 * reach) / 0.03)
    return np.clip(
        picture + (plainness * np.exp(-depth(~settled) / (5 * reach)))[..., None] * step, 0, 1, dtype=np.float32
    )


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
