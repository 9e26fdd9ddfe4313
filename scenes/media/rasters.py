"""Pictures in their file's own samples, so that an edit changes only the pixels that it covers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from editors.base import Mask, Picture
from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer
from multiview.pictures.views import Frame
from scenes.media.colour import BRIGHTEST_LIGHT, ColourSpace, to_bytes, to_float, to_words

MAX_PHOTO_PIXELS = 260_000_000
MAX_FRAME_PIXELS = 16_384 * 8_640
MAX_FRAMES = 2_000_000


def check_photo_size(path: object, width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS:
        raise VisCtrlError(f"{path} is past the limit of {MAX_PHOTO_PIXELS:,} pixels. Scale it down first.")


def damaged_picture(path: object, reason: object) -> VisCtrlError:
    return VisCtrlError(f"{path} is damaged ({' '.join(str(reason).split())}). Export or copy it again.")


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise VisCtrlError(f"{path} is {width}x{height}, past the limit of {MAX_FRAME_PIXELS:,} pixels. Scale it down.")


def check_frames(path: object, count: float) -> None:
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


class Header(NamedTuple):
    """What a picture file tells without being decoded."""

    stored_size: tuple[int, int]
    orientation: Orientation
    has_alpha: bool


class Origin(NamedTuple):
    """An EXR or DPX file, which holds more than its picture."""

    path: Path
    kind: str


class Raster(Protocol):
    """One view as its file holds it."""

    @property
    def space(self) -> ColourSpace: ...

    def frame(self) -> Frame: ...

    def crop(self, box: Box) -> Picture: ...

    def still(self) -> "Still": ...


@dataclass(frozen=True)
class Still:
    """Upright RGB samples of 8 or 16 bits or floats, with alpha of the same depth if the file has it."""

    samples: np.ndarray
    alpha: np.ndarray | None = None
    space: ColourSpace = field(default_factory=ColourSpace)
    is_premultiplied: bool = False
    origin: Origin | None = None

    @classmethod
    def of_channels(cls, channels: np.ndarray, space: ColourSpace) -> "Still":
        """From RGB or RGBA."""
        if channels.shape[2] == 3:
            return cls(channels, None, space)
        return cls(cv2.cvtColor(channels, cv2.COLOR_RGBA2RGB), channels[..., 3].copy(), space)

    @property
    def is_deep(self) -> bool:
        return self.samples.dtype != np.uint8

    @property
    def is_float(self) -> bool:
        return self.samples.dtype.kind == "f"

    @property
    def size(self) -> tuple[int, int]:
        return self.samples.shape[1], self.samples.shape[0]

    @property
    def whole(self) -> Box:
        return Box(0, 0, *self.size)

    def channels(self) -> np.ndarray:
        return self.samples if self.alpha is None else np.dstack([self.samples, self.alpha])

    def frame(self) -> Frame:
        if self.is_float or self.is_premultiplied or self.space.name:
            return self._in_srgb(to_bytes)
        return self.space.to_frame(to_bytes(self.samples))

    def crop(self, box: Box) -> Picture:
        picture = self.space.to_srgb(self.straight(box))
        return picture.clip(0, 1) if self.is_float or self.is_premultiplied else picture

    def still(self) -> "Still":
        return self

    def straight(self, box: Box | None = None) -> Picture:
        """The signal as finite floats that are not premultiplied."""
        box = box or self.whole
        signal = to_float(self.samples[box.slices])
        if self.is_float:
            signal = np.nan_to_num(signal, posinf=BRIGHTEST_LIGHT, neginf=0)
        if not self.is_premultiplied:
            return signal
        opacity = self.opacity(box)[..., None]
        return signal / np.where(opacity > 0, opacity, 1)

    def opacity(self, box: Box | None = None) -> np.ndarray:
        """The alpha. Premultiplied colour with none counts as opaque: many plates carry an empty alpha channel."""
        assert self.alpha is not None
        window = (box or self.whole).slices
        if not self.is_premultiplied:
            return self.alpha[window]
        alpha = np.nan_to_num(to_float(self.alpha[window])).clip(0, 1)
        return np.where(alpha > 0, alpha, self.samples[window].any(-1))

    def opaque(self) -> Mask | None:
        """Where it is opaque, if parts of it are not."""
        opaque = None if self.alpha is None else to_bytes(self.opacity()) > 127
        return None if opaque is None or opaque.all() else opaque

    def portable(self) -> "Still":
        """As ordinary pictures and video hold it: in whole numbers with straight alpha, and a plate in sRGB."""
        is_plate = self.is_float or self.is_premultiplied or (self.origin and self.space.name)
        return self._as_srgb() if is_plate else self

    def untagged(self) -> "Still":
        """In sRGB if it has a profile or video tags, for a format that can't carry them."""
        return self._as_srgb() if self.space.profile or self.space.is_wide else self

    def _as_srgb(self) -> "Still":
        if not self.is_deep:
            return Still(self.frame(), self.alpha)
        return Still(self._in_srgb(to_words), None if self.alpha is None else to_words(to_float(self.opacity())))

    def _in_srgb(self, quantised: Callable[[Picture], np.ndarray]) -> np.ndarray:
        return np.concatenate([quantised(self.crop(strip)) for strip in self.whole.strips()])

    def colours_of(self, layer: Layer) -> Picture:
        """A layer's colours as this picture's straight signal."""
        replaced = self.straight(layer.box) if self.space.name else None
        return self.space.from_srgb(np.clip(layer.colour, 0, 1), replaced)

    def under(self, layer: Layer | None) -> "Still":
        """This picture with a layer over it."""
        if layer is None or layer.box.is_empty:
            return self
        samples = self.samples.copy()
        for strip in layer.strips():
            part, colour = samples[strip.box.slices], self.colours_of(strip)
            alpha = np.clip(strip.alpha, 0, 1)[..., None]
            if self.is_premultiplied:
                colour = colour * self.opacity(strip.box)[..., None]
            if self.is_float:
                old = np.nan_to_num(part, posinf=BRIGHTEST_LIGHT, neginf=0)
                np.copyto(part, old * (1 - alpha) + alpha * colour, where=alpha > 0)
            else:
                part[...] = np.rint(part + alpha * (colour.clip(0, 1) * np.iinfo(part.dtype).max - part))
        return replace(self, samples=samples)
