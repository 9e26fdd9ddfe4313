"""An edit as it leaves the pipeline: colour and coverage in a box, to be laid over the untouched view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import resize, size_of
from multiview.pictures.geometry import Box, working_size
from multiview.pictures.views import Frame


@dataclass(frozen=True)
class Layer:
    """Straight (not premultiplied) sRGB colour. Pixels with zero alpha must reach the output unchanged.

    In a very large photo, colour and alpha have fewer pixels than the box and are stretched over it.
    """

    box: Box
    colour: Picture
    alpha: Matte

    def over(self, picture: Picture) -> Picture:
        """This layer over a picture of its own box."""
        return picture + self.alpha[..., None] * (self.colour - picture)

    @property
    def is_coarse(self) -> bool:
        return size_of(self.alpha) != self.box.size

    def strips(self) -> Iterator["Layer"]:
        """The layer at the view's own resolution, a band at a time."""
        for strip in self.box.strips():
            window = strip.within(self.box)
            if not self.is_coarse:
                yield Layer(strip, self.colour[window.slices], self.alpha[window.slices])
                continue
            across, down = np.divide(size_of(self.alpha), self.box.size)
            places = np.array([[across, 0, (across - 1) / 2], [0, down, (window.y0 + 0.5) * down - 0.5]])
            colour, alpha = (
                cv2.warpAffine(values, places, strip.size, None, method | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
                for values, method in ((self.colour, cv2.INTER_CUBIC), (self.alpha, cv2.INTER_LINEAR))
            )
            yield Layer(strip, colour, alpha)


@dataclass(frozen=True)
class Start:
    """What is already edited of a view, for an editor to go on from. The planes fill the box."""

    box: Box
    picture: Picture
    known: Mask
    """Where the picture is at least a guess."""
    settled: Mask
    """Where it must stay."""
    worn: Mask
    """Where it is about right, and may be redrawn in place."""
    extent: float | None = None
    """The subject's size in the first key view, as the side of a square of its area, at this view's scale."""


@dataclass(frozen=True)
class ViewEdit:
    """All that changed in one view."""

    layer: Layer | None
    mask: Mask
    """The edited region, at the view's size."""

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
    size = working_size(box.size) if any(layer.is_coarse for layer in present) else box.size
    colour, alpha = np.zeros((*size[::-1], 3), np.float32), np.zeros(size[::-1], np.float32)
    for layer in present:
        edges = np.multiply(layer.box.within(box), 2 * [size[0] / max(1, box.size[0]), size[1] / max(1, box.size[1])])
        place = Box(*edges.round().astype(int).tolist())
        if not place.is_empty:
            cover = resize(layer.alpha, place.size)
            colour[place.slices] += cover[..., None] * (resize(layer.colour, place.size) - colour[place.slices])
            alpha[place.slices] += cover * (1 - alpha[place.slices])
    np.divide(colour, np.maximum(alpha, 1e-6)[..., None], out=colour, where=alpha[..., None] > 0)
    return Layer(box, colour, alpha)


def together(edits: Sequence[ViewEdit]) -> ViewEdit:
    """Several subjects' edits of one view."""
    return ViewEdit(merge(edit.layer for edit in edits), reduce(np.logical_or, (edit.mask for edit in edits)))


def composite(frame: Frame, layer: Layer | None) -> Frame:
    """The edited view in 8-bit sRGB."""
    if layer is None:
        return frame
    edited = frame.copy()
    for strip in layer.strips():
        edited[strip.box.slices] = to_frame(strip.over(frame[strip.box.slices] * np.float32(1 / 255)))
    return edited


def to_frame(picture: Picture) -> Frame:
    return (np.clip(picture, 0, 1) * 255 + 0.5).astype(np.uint8)
