"""A decoded frame in its own YUV planes: parts of it as sRGB, and layers laid into it."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from editors.base import Picture
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer
from multiview.pictures.views import Frame
from scenes.media.colour import BT709, BT2020, ColourSpace
from scenes.media.rasters import Orientation, Raster, Still

_PLANAR = re.compile(r"yuv[ja]?4(20|22|44)p((10|12|16)le)?")
# Red's and blue's share of luma, by H.273 matrix code. The rest, untagged video too, is BT.601, as FFmpeg has it.
_LUMA = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc", "chroma_location")
ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_local = threading.local()


def convert(frame: av.VideoFrame, **options: Any) -> av.VideoFrame:
    """`frame.reformat`, but on one scaler a thread and not a new one for each frame."""
    if not hasattr(_local, "scalers"):
        _local.scalers = {}
    scaler = _local.scalers.setdefault((frame.format.name, *options.items()), VideoReformatter())
    return scaler.reformat(frame, **options)


def depth_of(frame: av.VideoFrame) -> int:
    return max(component.bits for component in frame.format.components)


def has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(component.is_alpha for component in frame.format.components)


def decoded_raster(frame: av.VideoFrame, orientation: Orientation, colour_space: str | None = None) -> Raster:
    planes = Planes(frame, orientation, colour_space)
    is_turned_unevenly = orientation.transpose and "422" in frame.format.name and has_alpha(frame)
    return planes if _PLANAR.fullmatch(frame.format.name) and not is_turned_unevenly else planes.still()


@dataclass(frozen=True)
class Planes:
    stored: av.VideoFrame
    orientation: Orientation
    colour_space: str | None = None

    @property
    def space(self) -> ColourSpace:
        if self.colour_space:
            return ColourSpace.named(self.colour_space)
        return ColourSpace(self.stored.color_primaries, self.stored.color_trc)

    def frame(self) -> Frame:
        if self.space.name:
            # Eight bits of a log signal would show as bands.
            return self.still().frame()
        # Past 8 bits FFmpeg's default conversion is two levels too dark.
        flags = Interpolation.POINT | Interpolation.FULL_CHR_H_INT if depth_of(self.stored) > 8 else None
        signal = convert(self.stored, format="rgb24", interpolation=flags).to_ndarray()
        return self.space.to_frame(self.orientation.apply(signal))

    def still(self) -> Still:
        """An 8-bit frame comes out exactly as FFmpeg converts it by default."""
        if depth_of(self.stored) > 8:
            rgb = convert(
                self.stored, format="rgba64le" if has_alpha(self.stored) else "rgb48le", interpolation=ACCURATE
            )
        else:
            rgb = convert(self.stored, format="rgba" if has_alpha(self.stored) else "rgb24")
        return Still.of_channels(self.orientation.apply(rgb.to_ndarray()), self.space)

    def crop(self, box: Box) -> Picture:
        return self.space.to_srgb(self._signal(box))

    def _signal(self, box: Box) -> Picture:
        luma, blue, red = (self.orientation.view(plane) for plane in _samples(self.stored)[:3])
        across, down = self._subsampling
        blocks = self._blocks(box)
        window = box.within(Box(blocks.x0 * across, blocks.y0 * down, 0, 0)).slices
        # Repeating chroma, and averaging it on the way back, returns unchanged colours exactly.
        chroma = [plane[blocks.slices].repeat(down, 0).repeat(across, 1)[window] for plane in (blue, red)]
        codes = cv2.merge([np.ascontiguousarray(plane) for plane in (luma[box.slices], *chroma)]).astype(np.float32)
        signal = cv2.transform(codes, self._matrices[1])
        return np.clip(signal, 0, 1, out=signal)

    def under(self, layer: Layer | None) -> av.VideoFrame:
        """An upright copy with a layer over it. Samples that the layer doesn't cover keep their values."""
        name = self.stored.format.name
        size = self.orientation.pair(self.stored.width, self.stored.height)
        frame = av.VideoFrame(*size, name.replace("422", "440") if self.orientation.transpose else name)
        for tag in _TAGS:
            setattr(frame, tag, getattr(self.stored, tag))
        planes = _samples(frame)
        for plane, source in zip(planes, _samples(self.stored), strict=True):
            plane[...] = self.orientation.apply(source)
        if layer is not None and not layer.box.is_empty:
            for part in layer.strips() if layer.is_coarse else [layer]:
                self._lay(part, planes)
        return frame

    def _lay(self, layer: Layer, planes: list[np.ndarray]) -> None:
        replaced = self._signal(layer.box) if self.space.name else None
        signal = self.space.from_srgb(np.clip(layer.colour, 0, 1, dtype=np.float32), replaced).clip(0, 1)
        codes = cv2.split(cv2.transform(signal, self._matrices[0]))
        alpha, top = np.clip(layer.alpha, 0, 1, dtype=np.float32), 2 ** depth_of(self.stored) - 1
        (across, down), blocks = self._subsampling, self._blocks(layer.box)
        covered = Box(blocks.x0 * across, blocks.y0 * down, blocks.x1 * across, blocks.y1 * down)

        def averaged(values: np.ndarray) -> np.ndarray:
            return cv2.resize(reframe(values, layer.box, covered), blocks.size, interpolation=cv2.INTER_AREA)

        luma = planes[0][layer.box.slices]
        luma[...] = np.rint(luma + alpha * (codes[0] - luma))
        kept = 1 - averaged(alpha)
        for plane, code in zip(planes[1:3], codes[1:], strict=True):
            chroma = plane[blocks.slices]
            chroma[...] = np.minimum(np.rint(kept * chroma + averaged(alpha * code)), top)

    @property
    def _subsampling(self) -> tuple[int, int]:
        layout = self.stored.format
        return self.orientation.pair(4 // layout.chroma_width(4), 4 // layout.chroma_height(4))

    def _blocks(self, box: Box) -> Box:
        """The chroma samples under a box."""
        across, down = self._subsampling
        return Box(box.x0 // across, box.y0 // down, -(-box.x1 // across), -(-box.y1 // down))

    @property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray]:
        return _matrices(self.stored.colorspace, is_full_range(self.stored), depth_of(self.stored))


def is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")


@cache
def _matrices(code: int, full_range: bool, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Affine maps from RGB in 0..1 to YUV sample values, and back."""
    red, blue = _LUMA.get(code, (0.299, 0.114))
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.array([luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)])
    step = 2 ** (depth - 8)
    spans = np.full(3, 2**depth - 1) if full_range else np.array([219, 224, 224]) * step
    forward = np.eye(4)
    forward[:3] = np.column_stack([rows * spans[:, None], np.array([0 if full_range else 16, 128, 128]) * step])
    return forward[:3], np.linalg.inv(forward)[:3]


def _samples(frame: av.VideoFrame) -> list[np.ndarray]:
    """The planes, as arrays over the frame's own memory."""
    kind = np.dtype(np.uint16 if depth_of(frame) > 8 else np.uint8)
    return [
        np.ndarray((plane.height, plane.width), kind, memoryview(plane), strides=(plane.line_size, kind.itemsize))
        for plane in frame.planes
    ]


def video_frame(raster: Raster, layer: Layer | None) -> av.VideoFrame:
    """A view under its layer, upright and tagged, for an encoder."""
    if isinstance(raster, Planes):
        return raster.under(layer)
    still = raster.still().under(layer).portable()
    if still.space.profile:
        # Video has no ICC profiles.
        still = still.untagged()
    names = ("rgb48le", "rgba64le") if still.is_deep else ("rgb24", "rgba")
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(still.channels()), format=names[still.alpha is not None])
    frame.color_range = ColorRange.JPEG
    wide = still.space.is_wide
    frame.color_primaries, frame.color_trc = (still.space.primaries, still.space.transfer) if wide else (BT709, BT709)
    return frame


def to_encoder_format(frame: av.VideoFrame, name: str, limited: bool = False) -> av.VideoFrame:
    """YUV keeps its matrix and, unless `limited`, its range. RGB becomes limited-range BT.709 or BT.2020."""
    if av.VideoFormat(name).is_rgb:
        return convert(frame, format=name, interpolation=ACCURATE)
    span = ColorRange.JPEG if is_full_range(frame) and not (limited or frame.format.is_rgb) else ColorRange.MPEG
    if frame.format.is_rgb:
        matrix = BT2020 if frame.color_primaries == BT2020 else BT709
        made = convert(frame, format=name, dst_colorspace=matrix, dst_color_range=span, interpolation=ACCURATE)
        made.colorspace = matrix
        return made
    own = ColorRange.JPEG if is_full_range(frame) else ColorRange.MPEG
    if frame.format.name == name and own == span:
        return frame
    return convert(frame, format=name, src_color_range=own, dst_color_range=span, interpolation=ACCURATE)
