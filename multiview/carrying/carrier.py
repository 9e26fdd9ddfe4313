"""How an edit gets from key views to the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from editors.base import Mask
from editors.spec import Mending
from multiview.pictures.layers import Start, ViewEdit
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.surfaces.lighting import Lighting


@dataclass(frozen=True)
class Target:
    """A subject, found in every view."""

    views: Views
    subject: Subject
    masks: Masks
    """The region to edit: `invert` is already applied, `grow` is not."""
    anchor: int
    """The view in which the user selected it."""
    painted: tuple[int, ...]
    """The views that the user finished by hand."""
    run: Run
    mends: Mending = None
    is_paint: bool = False
    """Whether edits have no light of their own. Then they may be any planes, and go from view to view as they are."""
    lighting: Lighting | None = None
    """What will light the paint, if that is what is carried."""

    @property
    def colour(self) -> np.ndarray | None:
        """The paint, if it is plain."""
        return self.lighting.look.colour if self.lighting and self.lighting.look.transfer == "colour" else None


class Carrier(Protocol):
    def plan(self) -> Sequence[int]:
        """The key views, in the order in which to edit them. They include the painted ones."""

    def mask(self, index: int) -> Mask:
        """The region to edit in a key view."""

    def start(self, index: int) -> Start | None:
        """What is already edited, seen from this key view."""

    def settle(self, index: int, edit: ViewEdit) -> None:
        """Take in a key view's finished edit."""

    def carry(self, index: int) -> ViewEdit:
        """Any view's new colours, with their region as alpha, once all key views are settled."""
