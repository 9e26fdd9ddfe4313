"""Pictures in their file's own samples, so that an edit changes only the pixels that it covers."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from editors.base import Picture
from editors.errors import VisCtrlError
from multiview.geometry import Box
from multiview.layers import Layer
from multiview.views import Frame
from scenes.media.colour import ColourSpace, to_bytes, to_float

MAX_PHOTO_PIXELS = 260_000_000
MAX_FRAME_PIXELS = 16_384 * 8_640
MAX_FRAMES = 2_000_000


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise VisCtrlError(f"{path} is {width}x{height}, past the limit of {MAX_FRAME_PIXELS:,} pixels. Scale it down.")


def check_frames(path: Path, count: float) -> None:
    if count > MAX_FRAMES:
        raise VisCtrlError(f"{path} has {count:,.0f} frames, past the limit of {MAX_FRAMES:,}. Cut it into parts.")


class Orientation(NamedTuple):
    """What turns stored samples upright: a transposition, then mirrorings."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of_exif(cls, code: int | None) -> "Orientation":
        return cls(code in (5, 6, 7, 8), code in (2, 3, 6, 7), code in (3, 4, 7, 8))

    def pair(self, across: int, down: int) -> tuple[int, int]:
        """A stored width and height, or any such pair, when upright."""
        return (down, across) if self.transpose else (across, down)

    def view(self, samples: np.ndarray) -> np.ndarray:
        """Upright at no cost, for reading a part."""
        turned = samples.swapaxes(0, 1) if self.transpose else samples
        return turned[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Upright, and in row order. OpenCV is several times faster at this than a copy of `view`."""
        turned = cv2.transpose(samples) if self.transpose else samples
        if self.mirror_x or self.mirror_y:
            return cv2.flip(turned, -1 if self.mirror_x and self.mirror_y else int(self.mirror_x))
        return turned


class Raster(Protocol):
    """One view as its file holds it."""

    @property
    def space(self) -> ColourSpace: ...

    def frame(self) -> Frame: ...

    def crop(self, box: Box) -> Picture: ...

    def still(self) -> "Still": ...


@dataclass(frozen=True)
class Still:
    """Upright RGB samples of 8 or 16 bits, with alpha of the same depth if the file has it."""

    samples: np.ndarray
    alpha: np.ndarray | None = None
    space: ColourSpace = field(default_factory=ColourSpace)

    @classmethod
    def of_channels(cls, channels: np.ndarray, space: ColourSpace) -> "Still":
        """From RGB or RGBA."""
        if channels.shape[2] == 3:
            return cls(channels, None, space)
        return cls(cv2.cvtColor(channels, cv2.COLOR_RGBA2RGB), channels[..., 3].copy(), space)

    @property
    def is_deep(self) -> bool:
        return self.samples.dtype == np.uint16

    def channels(self) -> np.ndarray:
        return self.samples if self.alpha is None else np.dstack([self.samples, self.alpha])

    def frame(self) -> Frame:
        return self.space.to_frame(to_bytes(self.samples))

    def crop(self, box: Box) -> Picture:
        return self.space.to_srgb(to_float(self.samples[box.slices]))

    def still(self) -> "Still":
        return self

    def under(self, layer: Layer | None) -> "Still":
        """This picture with a layer over it."""
        if layer is None or layer.box.is_empty:
            return self
        samples = self.samples.copy()
        part = samples[layer.box.slices]
        colour = self.space.from_srgb(np.clip(layer.colour, 0, 1)) * np.iinfo(samples.dtype).max
        part[...] = np.rint(part + np.clip(layer.alpha, 0, 1)[..., None] * (colour - part))
        return replace(self, samples=samples)
