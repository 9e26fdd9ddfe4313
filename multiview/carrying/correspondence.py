"""How a view relates to key views: the one place where a clip and a scene differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float32

from editors.base import Mask, Matte
from multiview.pictures.geometry import Box


@dataclass(frozen=True)
class Relation:
    """Where each pixel of a box in one view is in a key view."""

    key: int
    box: Box
    places: Float32[np.ndarray, "height width 2"]
    """x and y in the whole key view, whose first pixel is at 0, 0."""
    trust: Matte
    """A pixel's trust in all of its key views adds up to 1."""
    gain: Matte | None = None
    """How much brighter the source is here than there, if a picture should follow that."""


@dataclass(frozen=True)
class Seen:
    """What key views show of a box in another view."""

    relations: Sequence[Relation]
    shown: Mask
    """Where their blend is at least a guess."""


@dataclass(frozen=True)
class Inherited(Seen):
    """What earlier key views show of a new one."""

    settled: Matte
    """Where they show it well enough to be kept, with a soft edge."""
    worn: Mask
    """Where else they are about right."""
    extent: float | None = None
    """As a `Start`'s."""


class Correspondence(Protocol):
    relief_span: float
    """A picture's detail finer than this many pixels is the view's own, and is not carried."""
    keys_at_hand: int
    """How many key views serve a run of neighbouring views."""

    def plan(self) -> Sequence[int]:
        """The key views, in the order in which to edit them. They include the painted ones."""

    def mask(self, index: int) -> Mask:
        """The region to edit in a view."""

    def inherited(self, key: int, box: Box) -> Inherited | None:
        """From the key views that were admitted so far, if any of them shows this one."""

    def admit(self, key: int, box: Box, edited: Mask) -> None:
        """From now on other views may draw on this one. `edited` fills the box."""

    def stands_alone(self, index: int) -> bool:
        """Whether this is a key view whose edit is shown just as it was made."""

    def seen(self, index: int, box: Box) -> Seen | None:
        """For any other view, once all key views are admitted."""
