"""The places that a clip's frames go to: a video file or numbered picture files, of pictures, layers or masks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path, PurePath
from typing import NamedTuple

import av
import numpy as np

from multiview.pictures.layers import Layer, ViewEdit, to_frame
from multiview.pictures.views import Views, frame_number
from scenes.media.colour import ColourSpace, to_bytes, to_words
from scenes.media.pictures import raster_of, write_png
from scenes.media.rasters import Raster, Still
from scenes.media.sequences import is_pattern, name_of
from scenes.media.stills import write_still
from scenes.media.video.encoder import Encoding, choose_encoding, encoder
from scenes.media.video.joining import join
from scenes.media.video.planes import video_frame
from scenes.media.video.reader import VideoViews
from scenes.media.video.timeline import Timeline
from scenes.media.video.tracks import add_tracks, make_gif, track_arguments

Sink = Callable[[int, Raster, ViewEdit], None]
"""Takes each frame in turn, with its number in the whole clip and its edit."""
SEGMENT = 120
"""Frames. Each segment of a video begins with a key frame."""


class Outlet(NamedTuple):
    """One output. For a segment's frame numbers, it gives their sink, and the files that they end up in."""

    writing: Callable[[range], AbstractContextManager[Sink]]
    files: Callable[[range], list[Path]]


@dataclass(frozen=True)
class Reel:
    """The frames to write."""

    views: Views
    numbers: range
    timeline: Timeline

    @property
    def segments(self) -> list[range]:
        return [self.numbers[first : first + SEGMENT] for first in range(0, len(self.numbers), SEGMENT)]

    @property
    def video(self) -> VideoViews | None:
        return self.views if isinstance(self.views, VideoViews) else None

    @property
    def pixel_shape(self) -> Fraction:
        return self.video.pixel_shape if self.video else Fraction(1)

    @cached_property
    def first(self) -> Raster:
        return raster_of(self.views, self.numbers[0])

    def file_names(self, path: Path, suffix: str) -> dict[int, str]:
        """Each frame's name in a folder, which is its own with this suffix, or under a pattern, with its number."""
        names = {index: PurePath(self.views.name(index)) for index in self.numbers}
        if not is_pattern(path):
            return {index: name.stem + suffix for index, name in names.items()}
        own = {index: frame_number(name) for index, name in names.items()}
        numbers = {index: number for index, number in own.items() if number is not None}
        are_distinct = len(set(numbers.values())) == len(names)
        return {index: name_of(path, numbers[index] if are_distinct else index) for index in names}

    def is_see_through(self) -> bool:
        """Many clips have an alpha channel and no use for it. Their start, middle and end are looked at."""
        if self.first.still().alpha is None:
            return False
        places = dict.fromkeys(self.numbers[place] for place in (0, len(self.numbers) // 2, -1))
        stills = (raster_of(self.views, index).still() for index in places)
        return any(still.alpha is not None and to_bytes(still.opacity()).min() < 255 for still in stills)


def frame_suffix(still: Still) -> str:
    """Frames are written as PNG unless that would lose something of them."""
    if still.origin:
        return f".{still.origin.kind.lower()}"
    return ".tif" if still.is_float else ".png"


def layer_suffix(still: Still) -> str:
    return ".exr" if still.origin or still.is_float else ".png"


def layer_still(still: Still, edit: ViewEdit, suffix: str) -> Still:
    """The edit alone, to be laid over the source: in its colour space, as far as a file with this suffix holds that."""
    suffix = suffix.lower()
    is_exr, is_deep = suffix == ".exr", still.is_deep or suffix == ".mov"
    is_converted = not is_exr and bool(still.origin or still.is_float)
    channels = np.zeros((*edit.mask.shape, 4), np.float32 if is_exr else np.uint16 if is_deep else np.uint8)
    for strip in edit.layer.strips() if edit.layer and not edit.layer.box.is_empty else ():
        values = np.dstack([strip.colour if is_converted else still.colours_of(strip), strip.alpha])
        channels[strip.box.slices] = values if is_exr else to_words(values) if is_deep else to_frame(values)
    return Still.of_channels(channels, ColourSpace() if is_converted else still.space)


def write_layer(path: Path, raster: Raster, edit: ViewEdit) -> None:
    write_still(path, layer_still(raster.still(), edit, path.suffix))


def write_mask(path: Path, edit: ViewEdit) -> None:
    write_png(path, np.where(edit.mask, np.uint8(255), np.uint8(0)))


def _files_outlet(reel: Reel, path: Path, suffix: str, write: Callable[[Path, Raster, ViewEdit], None]) -> Outlet:
    names, folder = reel.file_names(path, suffix), path.parent if is_pattern(path) else path
    folder.mkdir(exist_ok=True)
    sink = nullcontext(lambda index, raster, edit: write(folder / names[index], raster, edit))
    return Outlet(lambda _: sink, lambda segment: [folder / names[index] for index in segment])


@contextmanager
def _film_outlet(
    reel: Reel, path: Path, encoding: Encoding, make: Callable[[Raster, ViewEdit], av.VideoFrame]
) -> Iterator[Outlet]:
    def file_of(segment: range) -> Path:
        return path if segment == reel.numbers else path.with_name(f"{segment.start}-{path.name}")

    @contextmanager
    def writing(segment: range) -> Iterator[Sink]:
        first = segment.start - reel.numbers.start
        timeline = reel.timeline if segment == reel.numbers else reel.timeline.part(first, first + len(segment))
        with encoder(file_of(segment), encoding, timeline, reel.pixel_shape) as write:
            yield lambda _, raster, edit: write(make(raster, edit))

    yield Outlet(writing, lambda segment: [file_of(segment)])
    if len(reel.segments) > 1:
        join([file_of(segment) for segment in reel.segments], path, encoding, reel.timeline)


@contextmanager
def picture_outlet(reel: Reel, path: Path, codec: str | None) -> Iterator[Outlet]:
    """`path` is the temporary one, here and below."""
    if not path.suffix or is_pattern(path):
        suffix = frame_suffix(reel.first.still())
        yield _files_outlet(
            reel, path, suffix, lambda file, raster, edit: write_still(file, raster.still().under(edit.layer))
        )
        return
    make = _srgb_frame if path.suffix.lower() == ".gif" else video_frame
    source = reel.video.codec if reel.video else None
    encoding = choose_encoding(path, make(reel.first, None), codec, source, reel.is_see_through())
    is_gif, tracks = encoding.muxer == "nut", []
    if reel.video and not is_gif:
        encoding = replace(encoding, light_levels=reel.video.light_levels, fields=reel.video.fields)
        whole, is_cut = reel.video.timeline, len(reel.numbers) < len(reel.views)
        span = whole.seconds(reel.numbers.start), whole.seconds(reel.numbers.stop)
        tracks = track_arguments(reel.video.path, encoding.muxer, span if is_cut else None)
    silent = path.with_name(f"silent-{path.name}") if tracks or is_gif else path
    with _film_outlet(reel, silent, encoding, lambda raster, edit: make(raster, edit.layer)) as outlet:
        yield outlet
    if is_gif:
        make_gif(silent, path, reel.timeline)
    elif tracks:
        add_tracks(silent, tracks, path, encoding.muxer, reel.timeline)


def _srgb_frame(raster: Raster, layer: Layer | None) -> av.VideoFrame:
    still = raster.still().under(layer)
    return video_frame(Still(still.frame(), None if still.is_deep else still.alpha), None)


@contextmanager
def layer_outlet(reel: Reel, path: Path) -> Iterator[Outlet]:
    if not path.suffix or is_pattern(path):
        suffix = layer_suffix(reel.first.still())
        yield _files_outlet(reel, path, suffix, write_layer)
        return
    encoding = choose_encoding(path, av.VideoFrame(2, 2, "rgba64le"), "prores")
    encoding = replace(encoding, fields=reel.video.fields if reel.video else None)
    with _film_outlet(reel, path, encoding, _layer_frame) as outlet:
        yield outlet


def _layer_frame(raster: Raster, edit: ViewEdit) -> av.VideoFrame:
    return video_frame(layer_still(raster.still(), edit, ".mov"), None)


@contextmanager
def mask_outlet(reel: Reel, path: Path) -> Iterator[Outlet]:
    yield _files_outlet(reel, path, ".png", lambda file, _, edit: write_mask(file, edit))
