"""The carrier of a plain paint, which is the same in every view and so needs no key views."""

from collections.abc import Sequence

import numpy as np

from editors.base import Mask
from multiview.carrying.carrier import Target
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box


class OneColour:
    def __init__(self, target: Target, colour: np.ndarray) -> None:
        self._target, self._colour = target, colour

    def plan(self) -> Sequence[int]:
        return ()

    def chains(self) -> list[list[int]]:
        return []

    def mask(self, index: int) -> Mask:
        return self._target.masks[index]

    def start(self, index: int) -> None:
        return None

    def settle(self, index: int, edit: ViewEdit) -> None:
        raise AssertionError("it has no key views")

    def carry(self, index: int) -> ViewEdit:
        mask = self.mask(index)
        box = edit_box(mask, self._target.subject)
        region = mask[box.slices]
        return ViewEdit(Layer(box, np.broadcast_to(self._colour, (*region.shape, 3)), region.view(np.uint8)), mask)
