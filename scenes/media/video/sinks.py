"""The places that a clip's frames go to: a video file or a folder of PNGs, of pictures, layers or masks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path, PurePath

import av
import numpy as np

from multiview.layers import Layer, ViewEdit, to_frame
from multiview.views import Views
from scenes.media.colour import to_words
from scenes.media.pictures import raster_of, write_png
from scenes.media.rasters import Raster, Still
from scenes.media.stills import write_still
from scenes.media.video.encoder import choose_encoding, encoder
from scenes.media.video.planes import video_frame
from scenes.media.video.reader import VideoViews
from scenes.media.video.timeline import Timeline
from scenes.media.video.tracks import add_tracks, make_gif, track_arguments

Sink = Callable[[int, Raster, ViewEdit], None]
"""Takes each frame in turn, with its number in the whole clip and its edit."""


@dataclass(frozen=True)
class Reel:
    """The frames to write."""

    views: Views
    numbers: range
    timeline: Timeline

    @property
    def video(self) -> VideoViews | None:
        return self.views if isinstance(self.views, VideoViews) else None

    @property
    def pixel_shape(self) -> Fraction:
        return self.video.pixel_shape if self.video else Fraction(1)

    def png_name(self, index: int) -> str:
        return f"{PurePath(self.views.name(index)).stem}.png"


def layer_still(raster: Raster, edit: ViewEdit, deep: bool = False) -> Still:
    """The edit alone with straight alpha, in the source's colour space, so that it can be laid over the source."""
    space = raster.space
    channels = np.zeros((*edit.mask.shape, 4), np.uint16 if deep else np.uint8)
    if (layer := edit.layer) is not None and not layer.box.is_empty:
        values = np.dstack([space.from_srgb(np.clip(layer.colour, 0, 1)), layer.alpha])
        channels[layer.box.slices] = to_words(values) if deep else to_frame(values)
    return Still.of_channels(channels, space)


def write_mask(path: Path, edit: ViewEdit) -> None:
    write_png(path, np.where(edit.mask, np.uint8(255), np.uint8(0)))


@contextmanager
def picture_sink(reel: Reel, path: Path, codec: str | None) -> Iterator[Sink]:
    """`path` is the temporary one, here and below."""
    if not path.suffix:
        path.mkdir()
        yield lambda index, raster, edit: write_still(path / reel.png_name(index), raster.still().under(edit.layer))
        return
    first = raster_of(reel.views, reel.numbers[0])
    make = _srgb_frame if path.suffix.lower() == ".gif" else video_frame
    encoding = choose_encoding(path, make(first, None), codec, reel.video.codec if reel.video else None)
    is_gif, tracks = encoding.muxer == "nut", []
    if reel.video and not is_gif:
        encoding = replace(encoding, light_levels=reel.video.light_levels)
        whole, is_cut = reel.video.timeline, len(reel.numbers) < len(reel.views)
        span = whole.seconds(reel.numbers.start), whole.seconds(reel.numbers.stop)
        tracks = track_arguments(reel.video.path, encoding.muxer, span if is_cut else None)
    silent = path.with_name(f"silent-{path.name}") if tracks or is_gif else path
    with encoder(silent, encoding, reel.timeline, reel.pixel_shape) as write:
        yield lambda _, raster, edit: write(make(raster, edit.layer))
    if is_gif:
        make_gif(silent, path, reel.timeline)
    elif tracks:
        add_tracks(silent, tracks, path, encoding.muxer, reel.timeline)


def _srgb_frame(raster: Raster, layer: Layer | None) -> av.VideoFrame:
    still = raster.still().under(layer)
    return video_frame(Still(still.frame(), None if still.is_deep else still.alpha), None)


@contextmanager
def layer_sink(reel: Reel, path: Path) -> Iterator[Sink]:
    first = raster_of(reel.views, reel.numbers[0])
    if not path.suffix:
        path.mkdir()
        deep = first.still().is_deep
        yield lambda index, raster, edit: write_still(path / reel.png_name(index), layer_still(raster, edit, deep))
        return
    encoding = choose_encoding(path, av.VideoFrame(2, 2, "rgba64le"), "prores")
    with encoder(path, encoding, reel.timeline, reel.pixel_shape) as write:
        yield lambda _, raster, edit: write(video_frame(layer_still(raster, edit, deep=True), None))


@contextmanager
def mask_sink(reel: Reel, folder: Path) -> Iterator[Sink]:
    folder.mkdir()
    yield lambda index, _, edit: write_mask(folder / reel.png_name(index), edit)
