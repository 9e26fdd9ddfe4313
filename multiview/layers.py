"""An edit as it leaves the pipeline: colour and coverage in a box, to be laid over the untouched view."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from editors.base import Mask, Matte, Picture, Tones
from multiview.geometry import Box, reframe
from multiview.views import Frame


@dataclass(frozen=True)
class Layer:
    """Straight (not premultiplied) sRGB colour. Pixels with zero alpha must reach the output unchanged."""

    box: Box
    colour: Picture
    alpha: Matte

    def over(self, picture: Picture) -> Picture:
        """This layer over a picture of its own box."""
        return picture + self.alpha[..., None] * (self.colour - picture)


@dataclass(frozen=True)
class ViewEdit:
    """All that changed in one view."""

    layer: Layer | None
    mask: Mask
    """The edited region, at the view's size."""
    spared: Matte | None = None
    """In a key view's box: the parts that its editor left alone. The layer has colour there, and no alpha."""
    tones: Tones | None = None
    """A key view's, if its editor gave any."""

    def faded(self, opacity: float) -> "ViewEdit":
        if self.layer is None or opacity == 1:
            return self
        return ViewEdit(Layer(self.layer.box, self.layer.colour, self.layer.alpha * np.float32(opacity)), self.mask)


def merge(layers: Iterable[Layer | None]) -> Layer | None:
    """One layer that equals these, laid on in order."""
    present = [layer for layer in layers if layer is not None]
    if len(present) < 2:
        return present[0] if present else None
    box = present[0].box
    for layer in present:
        box = box.union(layer.box)
    weighted, alpha = np.zeros((*box.size[::-1], 3), np.float32), np.zeros(box.size[::-1], np.float32)
    for layer in present:
        cover = reframe(layer.alpha, layer.box, box)
        weighted += cover[..., None] * (reframe(layer.colour, layer.box, box) - weighted)
        alpha += cover * (1 - alpha)
    return Layer(box, weighted / np.maximum(alpha, 1e-6)[..., None], alpha)


def together(edits: Sequence[ViewEdit]) -> ViewEdit:
    """Several subjects' edits of one view."""
    return ViewEdit(merge(edit.layer for edit in edits), reduce(np.logical_or, (edit.mask for edit in edits)))


def composite(frame: Frame, layer: Layer | None) -> Frame:
    """The edited view in 8-bit sRGB."""
    if layer is None:
        return frame
    edited = frame.copy()
    edited[layer.box.slices] = to_frame(layer.over(frame[layer.box.slices] * np.float32(1 / 255)))
    return edited


def to_frame(picture: Picture) -> Frame:
    return (np.clip(picture, 0, 1) * 255 + 0.5).astype(np.uint8)
