"""Drawn inputs for the editors, and what can be read off their results."""

import numpy as np

from editors.base import EditRequest, Look, Reference
from editors.pixels.filters import shrink
from tests.miniature.drawing import COLOURS, FORMS, GREY, Shape, draw


def mask_of(shape, *size):
    return shape.cover(*size) > 0.5


def request_for(shape, *size, **more):
    return EditRequest(draw([shape], GREY, *size), mask_of(shape, *size), **more)


def look_of(*shapes, **more):
    return Look(tuple(Reference(draw([shape]), mask_of(shape)) for shape in shapes), **more)


def random_pair(seed, source_pattern="", reference_pattern=""):
    """A source and a reference of different colours and forms."""
    rng = np.random.default_rng(seed)
    forms, colours = rng.permutation(FORMS).tolist(), rng.permutation(list(COLOURS)).tolist()
    source = Shape(forms[0], colours[0], source_pattern, *rng.normal(0.5, 0.02, 2), angle=rng.uniform(0, 2 * np.pi))
    return source, Shape(forms[1], colours[1], reference_pattern, radius=0.4)


def hue(picture, mask):
    """The region's mean colour, scaled to full brightness, so that a pattern's ink does not count."""
    mean = picture[mask].mean(0)
    return mean / mean.max()


def colour_name(picture, mask):
    return min(
        COLOURS, key=lambda name: np.linalg.norm(hue(picture, mask) - np.divide(COLOURS[name], max(COLOURS[name])))
    )


def distance_left(picture, source, reference, *size):
    """The colour distance to the reference, as a share of the source's."""
    mask, goal = mask_of(source, *size), hue(draw([reference]), mask_of(reference))
    before, after = hue(draw([source], GREY, *size), mask), hue(picture, mask)
    return np.linalg.norm(after - goal) / np.linalg.norm(before - goal)


def contrast(picture, mask):
    """The spread of brightness in the region: about 0.3 for stripes or spots, and 0 for a plain shape."""
    return picture.max(2)[mask].std()


def pattern_name(picture, mask):
    """Stripes change brightness in one direction, spots in all."""
    inner = shrink(mask, 3)
    slopes = np.stack(np.gradient(picture.max(2)))[:, inner]
    weaker, stronger = np.linalg.eigvalsh(slopes @ slopes.T)
    return "" if contrast(picture, inner) < 0.12 else "striped" if weaker < 0.45 * stronger else "spotted"


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()
