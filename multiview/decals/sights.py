"""Where a painted piece of surface is in each view: the one place where a clip and a scene differ for a decal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import sample, size_of
from multiview.pictures.geometry import Box


@dataclass(frozen=True)
class Site:
    """A piece of surface, in the view in which it is painted."""

    key: int
    box: Box
    region: Mask
    """Stretched over the box."""


@dataclass(frozen=True)
class Sight:
    """Its planes are stretched over the box."""

    box: Box
    places: np.ndarray
    """Each pixel's x and y in the key view, whose pixels' centres are whole numbers."""
    seen: Matte
    """How far nothing covers it."""
    smear: tuple[float, float] = (0.0, 0.0)
    """How far it moved while the shutter was open, in pixels."""


Sights = Callable[[int], Sight | None]
"""By view; None where it is out of sight."""
Follow = Callable[[Site, range], Sights]
"""Finds a place in these views, which include its own."""


def pixels_of(box: Box, size: tuple[int, int]) -> np.ndarray:
    """The view's x and y for each pixel of a box that is shown at this size."""
    axes = (first + (np.arange(n) + 0.5) * side / n - 0.5 for first, side, n in zip(box, box.size, size, strict=False))
    return np.dstack(np.meshgrid(*(each.astype(np.float32) for each in axes)))


def values_at(values: np.ndarray, box: Box, places: np.ndarray) -> np.ndarray:
    """Of planes that are stretched over a box, at the view's x and y."""
    zoom = np.divide(size_of(values), box.size, dtype=np.float32)
    return sample(values, (places + 0.5 - np.array(box[:2], np.float32)) * zoom - 0.5)
