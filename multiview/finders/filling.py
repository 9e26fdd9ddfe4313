"""A material that fills a picture, and whether a thing that was found there stands out from it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from editors.base import Mask
from editors.pixels.filters import blur, grow, resize, size_of, unit

TOKENS = 576
_FILLED = 0.66
"""The median cosine between a picture's tokens and its commonest. Materials have over 0.68, most scenes under 0.6."""
_FOREIGN = 0.3, 0.45
"""A patch is something else if its heart is under the first cosine; it ends at the second."""
_SMALLEST_PATCH = 4
"""In tokens. Fewer are a knot or a glint."""
_AKIN = 0.56
"""The cosine above which two sides of an outline are one thing. A clasp and its bag have 0.62, a bird and grass 0.3."""
_MARGIN = 0.2
"""The share of each side of a picture in which a photographer does not put the subject's middle."""


@dataclass(frozen=True)
class Filling:
    tokens: np.ndarray
    cells: Mask
    """The tokens that show the material."""

    @classmethod
    def of(cls, tokens: np.ndarray) -> "Filling | None":
        likeness = tokens @ unit(tokens.mean((0, 1)))
        for _ in range(2):
            likeness = tokens @ unit(tokens[likeness >= np.median(likeness)].mean(0))
        if np.median(likeness) < _FILLED:
            return None
        patches, _ = ndimage.label(blur(likeness, 0.6) < _FOREIGN[1])
        hearts = np.bincount(patches[likeness < _FOREIGN[0]], minlength=patches.max() + 1)
        return cls(tokens, (patches == 0) | (hearts[patches] < _SMALLEST_PATCH))

    def yields_to(self, thing: Mask) -> bool:
        """Whether this is the picture's subject: no part of the material, and on it or before it, not far behind."""
        cover = resize(thing.astype(np.float32), size_of(self.cells))
        if not (inside := cover > 0.5).any() or inside.all():
            return False
        own, rest = (unit(np.einsum("yx,yxc->c", weights, self.tokens)) for weights in (cover, 1 - cover))
        if own @ rest > _AKIN:
            return False
        middle = (np.argwhere(inside).mean(0) + 0.5) / inside.shape
        around = grow(inside, 3) & ~grow(inside, 1)
        is_on_it = 2 * np.count_nonzero(self.cells & around) >= np.count_nonzero(around)
        return bool(is_on_it or np.abs(middle - 0.5).max() < 0.5 - _MARGIN)
