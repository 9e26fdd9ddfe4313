"""A subject's main material: judged in one view, and then found alike in all."""

from dataclasses import dataclass

import numpy as np

from editors.base import Mask, Matte, Picture
from editors.light.linear import to_linear
from editors.light.paintwork import Paintwork
from editors.light.split import judged
from editors.material.outline import fittings
from editors.material.probe import CLOTH, COAT, GLOSSY, Belief, unpainted
from editors.pixels.filters import ramp, resize, size_of

_LEAST_MATERIAL = 0.12
"""A subject with a smaller share of material than this is itself a fitting, such as a wheel, and all of it is meant."""


@dataclass(frozen=True)
class Material:
    old: Paintwork
    has_fittings: bool
    """Whether any are looked for. Otherwise all of the subject is painted."""

    @classmethod
    def of(cls, picture: Picture, mask: Mask, belief: Belief, keep_parts: bool = True) -> "Material":
        shares = np.einsum("yx,yxk->k", resize(mask.astype(np.float32), size_of(belief)), belief)
        material = shares[COAT] + shares[CLOTH] + shares[GLOSSY] + 1e-6
        shine, cloth = (float(ramp(shares[kind] / material, 0.25, 0.55)) for kind in (GLOSSY, CLOTH))
        if keep_parts and material >= _LEAST_MATERIAL * shares.sum():
            rough = mask & (resize(unpainted(belief), size_of(mask)) < 0.5)
            first = Paintwork.by_colour(to_linear(picture), rough if rough.any() else mask, shine, cloth)
            found = mask & (fittings(picture, mask, belief, first) < 0.5)
            if np.count_nonzero(found) >= _LEAST_MATERIAL * np.count_nonzero(mask):
                return cls(judged(picture, found, shine, cloth), True)
        return cls(judged(picture, mask, shine, cloth), False)

    def matte(self, picture: Picture, mask: Mask, belief: Belief) -> Matte:
        """How much of each pixel is this material, continued past the mask."""
        return 1 - fittings(picture, mask, belief, self.old) if self.has_fittings else np.ones(mask.shape, np.float32)
