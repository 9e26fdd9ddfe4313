"""How an edit gets from key views to the rest: the one place where a clip and a scene differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from editors.base import Mask
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject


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
    mends: bool = False
    """Whether the editor should redraw paint that carrying has worn."""


class Carrier(Protocol):
    def plan(self) -> Sequence[int]:
        """The key views, in the order in which to edit them. They include the painted ones."""

    def mask(self, index: int) -> Mask:
        """The region to edit in a key view."""

    def start(self, index: int) -> Layer | None:
        """What is already edited, seen from this key view. Pixels are settled above an alpha of 0.5, worn above 0.2."""

    def settle(self, index: int, edit: ViewEdit) -> None:
        """Take in a key view's finished edit."""

    def carry(self, index: int) -> ViewEdit:
        """Any view's edit, once all key views are settled."""


class Faded:
    """A finished carrier whose edits are dissolved into their views. In all else it is that carrier."""

    def __init__(self, carrier: Carrier, opacity: float) -> None:
        self._carrier, self._opacity = carrier, opacity

    def carry(self, index: int) -> ViewEdit:
        return self._carrier.carry(index).faded(self._opacity)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._carrier, name)


MakeCarrier = Callable[[Target], Carrier]
