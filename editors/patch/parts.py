"""A subject described part by part."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from editors.base import Mask, Picture
from editors.networks.dino import Dino, Tokens
from editors.pixels.filters import fill, pixel_grid, resize, scaled, size_of

_VEIL = 0.7


@dataclass(frozen=True)
class Described:
    """A subject with its tokens."""

    picture: Picture
    mask: Mask
    tokens: Tokens
    inside: Mask
    """The tokens that are on the subject."""

    @classmethod
    def of(cls, picture: Picture, mask: Mask, dino: Dino, count: int) -> "Described":
        # A faint background keeps the outline readable without lending its own meaning to the tokens.
        size = scaled(size_of(mask), min(1.0, 16 * (count / mask.size) ** 0.5))
        veil = _VEIL * (1 - resize(mask.astype(np.float32), size))[..., None]
        tokens = dino.tokens(resize(picture, size) * (1 - veil) + 0.8 * veil, count)
        cover = resize(mask.astype(np.float32), size_of(tokens))
        return cls(picture, mask, tokens, cover >= min(0.4, cover.max()))

    def without(self, unwanted: Mask) -> "Described":
        """The rest of the subject, or all of it if little would be left."""
        rest = self.mask & ~unwanted
        inside = self.inside & (resize(rest.astype(np.float32), size_of(self.tokens)) >= 0.4)
        return replace(self, mask=rest, inside=inside) if inside.sum() > 0.15 * self.inside.sum() else self

    @property
    def extent(self) -> float:
        """The side of a square of the subject's area, in pixels."""
        return float(np.sqrt(np.count_nonzero(self.mask)))

    @property
    def places(self) -> np.ndarray:
        """The x and y of each token on the subject, in pixels."""
        step = np.divide(size_of(self.mask), size_of(self.tokens), dtype=np.float32)
        return (pixel_grid(size_of(self.tokens))[self.inside] + 0.5) * step

    @property
    def box(self) -> tuple[slice, slice]:
        """The rows and columns that the subject spans."""
        return ndimage.find_objects(self.mask.view(np.uint8))[0]

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """One value or row for each token on the subject, as a grid that is zero past it."""
        grid = np.zeros((*self.inside.shape, *values.shape[1:]), np.float32)
        grid[self.inside] = values
        return grid

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One row for each token on the subject, as a grid that is continued past it."""
        return fill(self.on_grid(values), self.inside)

    def at_tokens(self, values: np.ndarray) -> np.ndarray:
        """A picture's mean over the subject, for each token on it."""
        weights, size = self.mask.astype(np.float32), size_of(self.tokens)
        means = resize(values * weights[..., None], size) / np.maximum(resize(weights, size), 1e-6)[..., None]
        return means[self.inside]
