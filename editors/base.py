"""The interface that every editor offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from jaxtyping import Bool, Float32

Picture = Float32[np.ndarray, "height width 3"]
"""sRGB, 0 to 1."""
Mask = Bool[np.ndarray, "height width"]
Matte = Float32[np.ndarray, "height width"]
"""Coverage, 0 to 1."""
Transfer = Literal["colour", "parts", "tile", "wrap", "backdrop"]
"""How paint is laid: its colour alone; patches, part for part; repeated whole; round a can; as scenery."""


@dataclass(frozen=True)
class Sample:
    """A reference's paint, without its light and its fittings."""

    paint: Picture
    """Continued past `mask`."""
    mask: Mask
    """Where the reference shows it well."""
    colour: np.ndarray
    """In sRGB."""
    is_plain: bool = False
    shine: float = 0.0


@dataclass(frozen=True)
class Reference:
    """A crop around the reference's subject."""

    picture: Picture
    mask: Mask
    white: np.ndarray = field(default_factory=lambda: np.ones(3, np.float32))
    """The illumination of its whole photo, in linear light."""
    sample: Sample | None = None
    """For an editor that gives paint."""

    @property
    def is_scenery(self) -> bool:
        """Whether it has no outline, but runs from one side of its photo to the other."""
        return bool(self.mask[self.mask.any(1)].all())


@dataclass(frozen=True)
class Look:
    """What a subject should become. An editor is built for one look and prepares it once."""

    references: tuple[Reference, ...] = ()
    strength: float = 1.0
    prompt: str = ""
    reference_prompt: str = ""
    edit_prompt: str = ""
    edit_words: tuple[str, ...] = ()
    colour: np.ndarray | None = None
    """A plain paint, in sRGB."""
    transfer: Transfer = "parts"
    angle: float = 0.0
    """How far a tile is turned anticlockwise, in degrees."""
    is_planar: bool = False
    """Whether the subject is flat, as the user's corners say."""
    is_inverted: bool = False
    """Whether it is everything but the subject that is edited."""


@dataclass(frozen=True)
class EditRequest:
    """One crop to edit, at the source's resolution and of any shape. All arrays share its size."""

    source: Picture
    mask: Mask
    seed: int = 0
    weights: tuple[float, ...] | None = None
    """How much each reference should serve this view; equal if absent."""
    start: Picture | None = None
    """An earlier edit to go on from."""
    settled: Mask | None = None
    """The pixels of `start` that must stay."""
    worn: Mask | None = None
    """The pixels of `start` that are about right, but bent or blurred by carrying. They may be redrawn in place."""
    room: Mask | None = None
    """How far the outline may move; it stays where it is if absent."""
    draw_seed: int = 0
    """Seeds the draws among references. Views of one subject share it, or a clip would jitter."""
    shading: Matte | None = None
    """For an editor that gives paint: the logarithm of the light that will fall on it."""
    plane: np.ndarray | None = None
    """The homography from pixels' centres to the subject's plane, if the user gave its corners in this view."""
    extent: float | None = None
    """The subject's size in pixels, if cameras tell it. A mask's area does not, in a close-up or edge-on."""


@dataclass(frozen=True)
class EditResult:
    """The edited crop, at the request's size. Colours stay usable a few pixels past the mask, for feathering."""

    picture: Picture
    mask: Mask | None = None
    """Where the edit is, if that is not the request's mask."""
    figures: dict[str, Picture] = field(default_factory=dict)
    """Views of the editor's inner workings by name, if it was built to record them."""


class Editor(Protocol):
    @property
    def unet_evaluations(self) -> int:
        """Samples, not batches, that went through a UNet or a diffusion transformer so far."""

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        """Edit independent crops; each result is what its request gives alone."""

    def seconds_per_view(self, warm: bool = False) -> float:
        """A rough cost of one crop on this machine, with or without settled pixels, quick to obtain."""
