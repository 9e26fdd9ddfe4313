"""A reference without its light and its fittings, so that only its paint travels."""

import cv2
import numpy as np

from editors.base import Mask, Picture, Reference, Sample
from editors.light.linear import brightness, to_linear, to_srgb, typical
from editors.light.split import Light
from editors.material.judging import Material
from editors.material.outline import strays
from editors.material.probe import Belief, faces
from editors.pixels.filters import blur, core, fill, grow, luminance, masked_blur, resize, scaled, size_of

_LIGHT_REMOVED = 0.6, 0.9
"""From a matt and from a shiny thing. Much of what looks like broad light on fur is a pale belly or a dark back."""
_LIGHT_SPAN = 12, 30
"""How many times smaller than the thing the finest light is that is removed. Finer than that is its texture."""
_DEEP_SHADE = -1.3
"""In logarithms: too dark to tell the paint by."""
_SMOOTH = 0.014
"""The grain below which a shiny thing is plain: lacquer and leather have under 0.011, fruit and prints over 0.016."""
_BLANK = 0.004
"""The contrast below which anything is plain. Weave and hair are a matt thing's look, however faint."""
_ONE_HUE = 0.2
"""The share of other hues that stray background and reflections account for."""
_LIT_OVER_LOWER = 1.8
"""Bounds a shiny paint's brightness by its darker parts, since the sky in dark lacquer passes for light."""
_EXTENT = 300
"""The size, as the side of a square of the thing's area, at which grain and contrast are measured."""


def swatch_sample(reference: Reference) -> Sample:
    """A material that fills its picture is taken as it is: what looks like light in it is its weave."""
    picture, mask = reference.picture, reference.mask
    return Sample(picture, mask, to_srgb(to_linear(picture).mean((0, 1))), _is_blank(picture, mask))


def thing_sample(reference: Reference, belief: Belief, keep_parts: bool) -> Sample:
    picture, whole = reference.picture, reference.mask
    material = Material.of(picture, whole, belief, keep_parts)
    old, extent = material.old, np.sqrt(np.count_nonzero(whole))
    unwanted = material.matte(picture, whole, belief) < 0.5
    if keep_parts and old.shine < 0.5:
        unwanted |= faces(belief, whole) > 0.4
    rest = whole & ~grow(unwanted, extent / 60)
    own = rest & ~grow(strays(picture, whole), 1)
    rest = own if np.count_nonzero(own) > 0.6 * np.count_nonzero(rest) else rest
    mask = core(rest if rest.any() else whole, max(1.5, extent / 120))

    light = Light.of(picture, mask, old)
    broad = masked_blur(light.shading, mask, extent / np.interp(old.shine, (0, 1), _LIGHT_SPAN))
    gloss = old.plain_shine * light.gloss
    diffuse = np.maximum(to_linear(picture) - gloss[..., None], 0)
    lower = typical(diffuse[mask], 0.1, 0.45)
    clear = mask & (broad > _DEEP_SHADE) & ~grow(gloss > 0.02 + 0.7 * brightness(diffuse), 1)
    mask = clear if np.count_nonzero(clear) > 0.4 * np.count_nonzero(mask) else mask
    # Half of what the photo says of its own light is believed: a dark thing may be on a dark ground.
    paint = diffuse * np.exp(-float(np.interp(old.shine, (0, 1), _LIGHT_REMOVED)) * broad)[..., None]
    paint /= np.sqrt(reference.white)

    colour, is_even = typical(paint[mask], 0.35, 0.8), old.other_hues < _ONE_HUE and old.boldness < 0.5
    if old.shine > 0.5:
        # What is left of the gloss pales the mean, so half of the hue is taken from where it is richest.
        richest = np.array(old.colour, np.float32)
        colour *= min(1, _LIT_OVER_LOWER * brightness(lower / np.sqrt(reference.white)) / (brightness(colour) + 1e-6))
        colour = np.sqrt(colour * richest * brightness(colour) / (brightness(richest) + 1e-6))
    elif is_even and old.cloth > 0.5:
        # Cloth of one hue has no markings, as a creature has, so all that changes broadly on it is light.
        paint *= colour / (masked_blur(paint, mask, extent / 45) + 1e-3)
    is_plain = _is_blank(picture, mask) or (is_even and old.shine > 0.5 and _grain(picture, mask) < _SMOOTH)
    return Sample(fill(to_srgb(paint), mask), mask, to_srgb(colour), is_plain, old.shine)


def _is_blank(picture: Picture, mask: Mask) -> bool:
    logs, inside = _logs(picture, mask)
    return bool(np.abs(blur(logs, 0.7) - masked_blur(logs, inside, _EXTENT / 6))[core(inside, 3)].mean() < _BLANK)


def _grain(picture: Picture, mask: Mask) -> float:
    """The contrast of the detail that is all over a surface. A median follows seams and the edges of reflections."""
    logs, inside = _logs(picture, mask)
    detail = luminance(np.abs(blur(logs - cv2.medianBlur(cv2.medianBlur(logs, 5), 5), 0.7)))
    return float(np.quantile(masked_blur(detail, inside, 3.0)[inside], 0.3))


def _logs(picture: Picture, mask: Mask) -> tuple[Picture, Mask]:
    size = scaled(size_of(mask), min(1.0, _EXTENT / np.sqrt(np.count_nonzero(mask))))
    return np.log(resize(picture, size) + np.float32(0.4)), core(resize(mask, size), 0)
