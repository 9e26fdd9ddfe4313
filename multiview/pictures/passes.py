"""A subject's edit of one view, taken apart for a compositor."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.light.linear import to_linear
from editors.pixels.filters import resize, size_of
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer

BLANK = {"matte": 0.0, "paint": 0.0, "shading": 1.0, "gloss": 0.0, "stmap": 0.0}
"""Each pass, and its value away from the edit."""
_DARKEST = 1e-4


class Passes(NamedTuple):
    """Planes are stretched over the layer's box. Without shading and gloss, the layer has its own light."""

    layer: Layer | None
    shading: Picture | None = None
    gloss: Picture | None = None
    st: np.ndarray | None = None
    """As `st_map` gives it."""
    tile: Picture | None = None
    """In linear light: what `st` refers to, if that is neither a file of the user's nor a view."""

    def strips(self) -> Iterator[tuple[Box, dict[str, np.ndarray]]]:
        """Every pass at the view's own resolution, a band at a time. The layer's colour is paint x shading + gloss."""
        if (layer := self.layer) is None:
            return
        size = size_of(layer.alpha)
        given = {"shading": self.shading, "gloss": self.gloss, "stmap": self.st}
        planes = (
            np.full((*size[::-1], 3), BLANK[name], np.float32) if plane is None else resize(plane, size)
            for name, plane in given.items()
        )
        bands = (Layer(layer.box, plane, layer.alpha).strips() for plane in planes)
        for strip, shading, gloss, st in zip(layer.strips(), *bands, strict=True):
            # Matting changes the colours on the outline, and the paint is what takes that up.
            colour, light = to_linear(np.clip(strip.colour, 0, 1)), np.maximum(shading.colour, _DARKEST)
            shine = np.clip(gloss.colour, 0, colour)
            values = np.clip(strip.alpha, 0, 1)[..., None], (colour - shine) / light, light, shine, st.colour
            yield strip.box, dict(zip(BLANK, values, strict=True))


PassSink = Callable[[int, str, tuple[int, int], Passes], None]
"""Takes a subject's number, a view's name and size, and the passes."""


def st_map(places: np.ndarray, size: tuple[int, int], known: Mask | Matte) -> np.ndarray:
    """From x and y from a picture's top left corner: S rightward and T upward from 0 to 1, and where they hold."""
    return np.dstack([places[..., 0] / size[0], 1 - places[..., 1] / size[1], known]).astype(np.float32)
