"""Regions that are scenery, such as a sky, and not a thing."""

import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import blur, depth, resize, scaled, size_of
from multiview.pictures.views import Frame

_WORKING_SIDE = 960
_LEVELS = 16


def is_backdrop(mask: Mask) -> bool:
    """Whether a region runs along most of one side of the picture and reaches the two beside it."""
    band = max(1, min(mask.shape) // 50)
    edges = mask[:band].any(0), mask[-band:].any(0), mask[:, :band].any(1), mask[:, -band:].any(1)
    top, bottom, left, right = (float(edge.mean()) for edge in edges)
    return (max(top, bottom) > 0.8 and min(left, right) > 0.1) or (max(left, right) > 0.9 and min(top, bottom) > 0.3)


def to_the_skyline(frame: Frame, mask: Mask) -> Mask:
    """A backdrop's mask, moved by colour into the gaps between trees and roofs, which are finer than SAM draws."""
    if not is_backdrop(mask):
        return mask
    size = scaled(size_of(mask), min(1.0, _WORKING_SIDE / max(mask.shape)))
    inside, reach = resize(mask, size), max(size) / 32
    distance = depth(inside) - depth(~inside)
    levels = resize(frame, size) // (256 // _LEVELS)
    colours = (levels[..., 0].astype(np.int32) * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2]
    sides = (distance > 3) & (distance < 4 * reach), (distance < -3) & (distance > -4 * reach)
    ours, theirs = (np.bincount(colours[side], minlength=_LEVELS**3) / max(1, side.sum()) for side in sides)
    belongs = blur(((ours + 1e-6) / (ours + theirs + 2e-6)).astype(np.float32)[colours], 0.8)
    moved = np.where(inside, (distance > reach / 4) | (belongs > 0.15), (distance > -reach) & (belongs > 0.75))
    _, pieces = cv2.connectedComponents(moved.view(np.uint8))
    attached = np.bincount(pieces[inside & moved], minlength=pieces.max() + 1) > 0
    return resize(attached[pieces], size_of(mask))
