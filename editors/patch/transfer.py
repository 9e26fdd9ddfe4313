"""How a look is best laid on a subject."""

from collections.abc import Callable

import numpy as np

from editors.base import Look, Mask, Reference, Transfer
from editors.patch.pieces.repeat import largest_patch, regularity
from editors.patch.pieces.wrapping import Cylinder

_REGULAR = 1.0
"""Checks, stripes and tartans score over 1.4; a zebra 0.75, and most things under 0.5."""
_SAME_KIND = 0.45
"""The least cosine between the mean tokens of two things of which one may wear the other's label."""


def choose_transfer(look: Look, mask: Mask, is_backdrop: bool, kinship: Callable[[Reference], float]) -> Transfer:
    """`mask` is the subject's, in its view. `kinship` compares it with a reference, by a network."""
    samples = [each.sample for each in look.references if each.sample]
    if not samples:
        return "colour"
    is_regular = all(regularity(np.ascontiguousarray(s.paint[largest_patch(s.mask)])) > _REGULAR for s in samples)
    if is_backdrop and any(each.is_scenery for each in look.references) and not is_regular:
        return "backdrop"
    if all(each.is_plain for each in samples):
        return "colour"
    if all(each.mask.all() for each in look.references) or is_regular:
        return "tile"
    if body := Cylinder.of(mask):
        for reference, sample in zip(look.references, samples, strict=True):
            shape = Cylinder.of(reference.mask)
            if shape and body.fits(shape) and sample.shine > 0.5 and kinship(reference) > _SAME_KIND:
                return "wrap"
    return "parts"
