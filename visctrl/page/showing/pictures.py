"""Pictures and films, as browsers show them."""

from io import BytesIO
from pathlib import Path

import av
import numpy as np
from PIL import Image

from editors.base import Mask
from editors.pixels.filters import grow, resize, shrink, size_of
from editors.pixels.sheets import KEPT_TINT, TINT
from multiview.pictures.views import Frame
from scenes.media.io import frame_rate, open_clip, write_frames

SHOWN_PIXELS = 1280
"""The longer side of a picture to click in."""
COMPARED_PIXELS = 2560
"""And of one to judge."""
_TINT_ALPHA = 105
_SPLIT_SIZE = 200, 200
_SEEN_CHANGE = 4
"""Of 255."""


def shown_size(size: tuple[int, int], pixel_shape: float, longest: int) -> tuple[int, int]:
    """In square pixels."""
    width, height = size[0] * pixel_shape, size[1]
    scale = min(1, longest / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def as_jpeg(frame: Frame, pixel_shape: float = 1, longest: int = SHOWN_PIXELS) -> bytes:
    shown = Image.fromarray(resize(frame, shown_size(size_of(frame), pixel_shape, longest)))
    shown.save(content := BytesIO(), "JPEG", quality=95, subsampling=0)
    return content.getvalue()


def split_between(before: Frame, after: Frame) -> float:
    """Where a comparison divides them, as a share of the width: so that most of the edit shows, and some of the old."""
    one, other = (resize(each, _SPLIT_SIZE).astype(int) for each in (before, after))
    across = np.nonzero(np.abs(one - other).max(-1) > _SEEN_CHANGE)[1]
    return float(np.quantile(across, 0.25)) / _SPLIT_SIZE[0] if len(across) else 0.5


def overlay(edited: Mask | None, kept: Mask | None) -> bytes | None:
    """A PNG to stretch over the picture: both regions, tinted and outlined."""
    regions = [(number, mask) for number, mask in enumerate((edited, kept), 1) if mask is not None]
    if not regions:
        return None
    width, height = size_of(regions[0][1])
    scale = SHOWN_PIXELS / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    labels = np.zeros(size[::-1], np.uint8)
    for number, mask in regions:
        mask = resize(mask, size)
        labels[mask] = number
        labels[grow(mask, 1) & ~shrink(mask, 1)] = 3
    image = Image.fromarray(labels)
    image.putpalette([0, 0, 0, 0, *TINT, _TINT_ALPHA, *KEPT_TINT, _TINT_ALPHA, 255, 255, 255, 255], "RGBA")
    image.save(content := BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def write_stand_in(film: Path, path: Path) -> None:
    """A small silent copy, only if browsers can't play the film itself."""
    with av.open(film) as container:
        codec = container.streams.video[0].codec_context
        if codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p"):
            return
    views = open_clip(film)
    size = shown_size(views.size(0), float(getattr(views, "pixel_shape", 1)), SHOWN_PIXELS)
    write_frames((resize(frame, size) for frame in views), path, frame_rate(views))
