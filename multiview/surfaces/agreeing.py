"""Kept parts whose tracked masks something else, such as a scene's Gaussians, may put right."""

from collections.abc import Callable

from multiview.pictures.views import Masks
from multiview.subjects.keeping import Kept

Agree = Callable[[Masks, int], Masks]
"""Takes a part's tracked masks and the view in which it was selected."""


class Agreed(Kept):
    def follow(self, agree: Agree | None = None) -> None:
        super().follow()
        if agree:
            self._followed = [agree(each, self._at) for each in self._followed]
