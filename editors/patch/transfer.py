"""How a look is best laid on a subject."""

from collections.abc import Callable

import numpy as np

from editors.base import Look, Mask, Reference, Transfer
from editors.patch.pieces.repeat import largest_patch, regularity
from editors.patch.pieces.wrapping import Cylinder
from editors.pixels.filters import resize

_REGULAR = 1.0
"""Checks, stripes and tartans score over 1.4; a zebra 0.75, and most things under 0.5."""
_LAID_OUT = 0.55
"""The share of its contrast that a picture keeps at 4x4 pixels: a landscape most of it, a swatch little."""
_SAME_KIND = 0.45
"""The least cosine between the mean tokens of two things of which one may wear the other's label."""


def choose_transfer(look: Look, mask: Mask, is_backdrop: bool, kinship: Callable[[Reference], float]) -> Transfer:
    """`mask` is the subject's, in its view. `kinship` compares it with a reference, by a network."""
    samples = [each.sample for each in look.references if each.sample]
    if not samples:
        return "colour"
    is_regular = all(regularity(np.ascontiguousarray(s.paint[largest_patch(s.mask)])) > _REGULAR for s in samples)
    # What runs along the bottom of a picture is as often a floor or a close-up of a coat, and keeps its light.
    is_overhead = mask[0].mean() > 0.8
    scenery = [each for each in look.references if each.is_scenery and (is_overhead or _has_layout(each))]
    if is_backdrop and scenery and not is_regular:
        return "backdrop"
    is_plain = all(each.is_plain for each in samples)
    if not is_plain and (all(each.mask.all() for each in look.references) or is_regular):
        return "tile"
    # A smooth label of one main hue passes for lacquer.
    if body := Cylinder.of(mask):
        for reference, sample in zip(look.references, samples, strict=True):
            shape = Cylinder.of(reference.mask)
            if shape and body.fits(shape) and sample.shine > 0.5 and kinship(reference) > _SAME_KIND:
                return "wrap"
    return "colour" if is_plain else "parts"


def _has_layout(reference: Reference) -> bool:
    picture = reference.picture[reference.mask.any(1)]
    return bool(resize(picture, (4, 4)).std((0, 1)).sum() > _LAID_OUT * picture.std((0, 1)).sum() + 0.01)
