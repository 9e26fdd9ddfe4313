"""The carrier that carries nothing: each view is a key view."""

from collections.abc import Sequence

from editors.base import Mask
from multiview.carrying.carrier import Target
from multiview.editing import pack_edit, unpack_edit
from multiview.pictures.layers import ViewEdit

BATCH = 4
"""Independent views handed to an editor at once."""


class EveryView:
    def __init__(self, target: Target) -> None:
        self._masks = target.masks
        self._edits = target.run.store.scratch()

    def plan(self) -> Sequence[int]:
        return range(len(self._masks))

    def chains(self) -> list[list[int]]:
        """Parts of the plan that don't depend on each other."""
        return [list(self.plan()[first : first + BATCH]) for first in self.plan()[::BATCH]]

    def mask(self, index: int) -> Mask:
        return self._masks[index]

    def start(self, index: int) -> None:
        return None

    def settle(self, index: int, edit: ViewEdit) -> None:
        self._edits.put(index, pack_edit(edit))

    def carry(self, index: int) -> ViewEdit:
        return unpack_edit(self._edits.get(index))
