"""The references side by side in one picture, each at the size at which its parts fit the subject's."""

from collections.abc import Sequence

import cv2
import numpy as np

from editors.base import Picture
from editors.patch.palette import Swatch
from editors.pixels.filters import resize, scaled, size_of

_GAP = 0.04
"""Between two references, as a share of the tallest: no patch of any level spans it."""


class Atlas:
    """Positions are in pixels of the subject's crop, so one `zoom` scales subject and atlas alike."""

    def __init__(self, swatches: Sequence[Swatch], zooms: Sequence[float]) -> None:
        self.swatches, self.zooms = swatches, zooms
        self._sizes = [np.multiply(size_of(each.mask), zoom) for each, zoom in zip(swatches, zooms, strict=True)]
        self._guides = [each.described.spread(each.guides) for each in swatches]
        self._height = max(size[1] for size in self._sizes)
        self._lefts = np.cumsum([0] + [size[0] + _GAP * self._height for size in self._sizes])

    def token_places(self) -> np.ndarray:
        """The x and y of every token on the references."""
        placed = zip(self.swatches, self.zooms, self._lefts, strict=False)
        return np.vstack([each.described.places * zoom + (left, 0) for each, zoom, left in placed])

    def paint(self, zoom: float) -> Picture:
        return self._laid_out([each.paint for each in self.swatches], zoom, cv2.INTER_CUBIC, "edge")

    def cover(self, zoom: float) -> np.ndarray:
        return self._laid_out(
            [each.mask.astype(np.float32) for each in self.swatches], zoom, cv2.INTER_LINEAR, "constant"
        )

    def guides(self, zoom: float) -> np.ndarray:
        return self._laid_out(self._guides, zoom, cv2.INTER_LINEAR, "edge")

    def _laid_out(self, planes: Sequence[np.ndarray], zoom: float, method: int, padding: str) -> np.ndarray:
        lefts = np.round(self._lefts * zoom).astype(int)
        height = max(8, round(self._height * zoom) + 1)
        tiles = []
        for plane, size, width in zip(planes, self._sizes, np.maximum(np.diff(lefts), 8), strict=True):
            tile = resize(plane, scaled(size, zoom), method)[:, :width]
            margins = [(0, height - tile.shape[0]), (0, width - tile.shape[1]), (0, 0)][: tile.ndim]
            tiles.append(np.pad(tile, margins, padding))  # type: ignore[call-overload]
        return np.hstack(tiles)
