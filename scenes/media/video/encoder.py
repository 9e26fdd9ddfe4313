"""Choosing a codec and a pixel format that lose nothing visible, and encoding frames at their own times."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType

from editors.errors import VisCtrlError
from scenes.media.colour import ColourSpace
from scenes.media.video.fields import FIELD_ORDERS, Fields, marked
from scenes.media.video.planes import depth_of, has_alpha, to_encoder_format
from scenes.media.video.timeline import Timeline, file_url

_ENCODERS = {
    # Without cpu-independent, x264's AVX-512 rate control gives the same frames other bytes from run to run.
    "h264": ("libx264", {"crf": "12", "preset": "fast", "rc-lookahead": "12", "x264-params": "cpu-independent=1"}),
    "hevc": ("libx265", {"crf": "10", "preset": "veryfast"}),
    "vp9": ("libvpx-vp9", {"crf": "8", "b": "0", "cpu-used": "4", "row-mt": "1"}),
    "av1": ("libsvtav1", {"crf": "7", "preset": "8"}),
    "prores": ("prores_ks", {"vendor": "apl0"}),
    "ffv1": ("ffv1", {"level": "3"}),
}
_MP4 = "h264", "hevc", "vp9", "av1"
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": ("h264", "hevc", "prores"),
    ".mkv": (*_MP4, "prores", "ffv1"),
    ".webm": ("vp9", "av1"),
    ".gif": ("ffv1",),
}
"""The codecs that each holds, the default first. A GIF is made from a lossless clip."""
_DEEP_CODECS = {".webm": "av1", ".gif": "ffv1"}
_ALPHA_CODECS = {".mov": ("prores", "prores"), ".mkv": ("vp9", "ffv1"), ".webm": ("vp9", "av1")}
"""The default for a clip with transparency, of 8 bits and of more. AV1 holds none, but VP9 has too few bits."""
MUXERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".gif": "gif"}
LIGHT_LEVELS = "MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"


@dataclass(frozen=True)
class Encoding:
    codec: str
    pixels: str
    muxer: str
    light_levels: dict[str, bytes] = field(default_factory=dict)
    fields: Fields | None = None


def check_container(path: Path, codec: str | None) -> None:
    suffix = path.suffix.lower()
    if suffix not in CONTAINERS:
        raise VisCtrlError(
            f"Can't write a clip named '{path.name}'. End it in one of {', '.join(CONTAINERS)}, "
            "or leave the suffix out for a folder of frames."
        )
    held = CONTAINERS[suffix]
    if codec and (codec not in held or suffix == ".gif"):
        fix = "Leave --codec out" if suffix == ".gif" else f"Use --codec {' or '.join(held)}"
        raise VisCtrlError(f"A {suffix} file can't hold '{codec}'. {fix}, or choose another suffix.")


def choose_encoding(
    path: Path, sample: av.VideoFrame, codec: str | None = None, source: str | None = None, is_see_through: bool = False
) -> Encoding:
    """How to store frames like `sample`, which came from the codec `source` and may have transparent parts."""
    check_container(path, codec)
    suffix = path.suffix.lower()
    is_deep = depth_of(sample) > 8 or ColourSpace(transfer=sample.color_trc).is_hdr
    if not codec and is_see_through and suffix in _ALPHA_CODECS:
        codec = _ALPHA_CODECS[suffix][is_deep]
    if not codec:
        is_master = source == "prores" and suffix == ".mov"
        codec = "prores" if is_master else _DEEP_CODECS.get(suffix, "hevc") if is_deep else CONTAINERS[suffix][0]
    if codec == "vp9" and is_deep:
        raise VisCtrlError("The VP9 encoder has only 8 bits, and this clip has more. Use --codec av1.")
    if suffix == ".gif":
        return Encoding(codec, "bgra", "nut")
    if codec == "vp9" and is_see_through and suffix in _ALPHA_CODECS:
        return Encoding(codec, "yuva420p", MUXERS[suffix])
    return Encoding(codec, _pixel_format(codec, sample, is_deep), MUXERS[suffix])


def _pixel_format(codec: str, sample: av.VideoFrame, is_deep: bool) -> str:
    name = sample.format.name
    chroma = "420" if "420" in name else "422" if "422" in name else "444"
    if codec == "ffv1":
        if not sample.format.is_rgb:
            return name.replace("yuvj", "yuv")
        return ("gbrap16le" if has_alpha(sample) else "gbrp16le") if is_deep else "bgra"
    if codec == "prores":
        return "yuva444p10le" if has_alpha(sample) else "yuv444p10le" if chroma == "444" else "yuv422p10le"
    if not is_deep or codec == "av1" or sample.format.is_rgb:
        # Browsers and hardware decoders play only 4:2:0.
        chroma = "420"
    if codec in ("h264", "hevc") and (sample.width % 2 or sample.height % 2):
        # Their 4:2:0 has no odd sizes, and padding or cropping would change the picture.
        chroma = "444"
    return f"yuv{chroma}p10le" if is_deep else f"yuv{chroma}p"


def muxer_options(muxer: str, timeline: Timeline) -> dict[str, str]:
    """Keep the source's clock, so that no time is rounded or shifted."""
    if muxer not in ("mp4", "mov"):
        return {"avoid_negative_ts": "disabled"}
    ticks = timeline.unit.denominator
    # A coarse clock, such as 1/25, would round the sound's start in the edit list.
    scale = str(ticks * -(-10_000 // ticks))
    return {"video_track_timescale": scale, "movie_timescale": scale, "movflags": "+faststart"}


@contextmanager
def encoder(
    path: Path, encoding: Encoding, timeline: Timeline, pixel_shape: Fraction = Fraction(1)
) -> Iterator[Callable[[av.VideoFrame], None]]:
    """A function that appends the timeline's next frame to a silent clip."""
    container = av.open(file_url(path), "w", encoding.muxer, container_options=muxer_options(encoding.muxer, timeline))
    stream: Any = None
    written = 0

    def write(frame: av.VideoFrame) -> None:
        nonlocal stream, written
        frame = to_encoder_format(frame, encoding.pixels, limited=encoding.codec == "prores")
        stream = stream or _add_stream(container, encoding, frame, timeline, pixel_shape)
        start, end = timeline.ticks[written : written + 2].tolist()
        frame.time_base, frame.pts, frame.duration = timeline.unit, start, end - start
        frame.pict_type = PictureType.NONE
        mux(stream.encode(marked(frame, encoding.fields) if encoding.fields else frame))
        written += 1

    def mux(packets: list[Any]) -> None:
        for packet in packets:
            # Some encoders drop durations, and the last frame's can't be told from the next one's start.
            if packet.pts == timeline.ticks[-2]:
                packet.duration = int(timeline.ticks[-1] - timeline.ticks[-2])
            container.mux(packet)

    try:
        yield write
        mux(stream.encode(None))
    except BaseException:
        with suppress(av.FFmpegError):
            container.close()
        raise
    container.close()


def _add_stream(container: Any, encoding: Encoding, frame: av.VideoFrame, timeline: Timeline, shape: Fraction) -> Any:
    name, options = _ENCODERS[encoding.codec]
    if encoding.codec == "prores":
        options = options | {"profile": "4444" if "444" in encoding.pixels else "hq"}
    if encoding.codec == "hevc":
        options = options | {"x265-params": ":".join(["log-level=none", *_hdr10_parameters(encoding.light_levels)])}
    if encoding.codec == "av1":
        # SVT-AV1 prints its settings unless told otherwise, and only here.
        os.environ.setdefault("SVT_LOG", "1")
    # x264 codes fields only if each has whole rows of chroma. The container tells of them in any case.
    if encoding.fields and (encoding.codec == "prores" or (encoding.codec == "h264" and frame.height % 4 == 0)):
        options = options | {"flags": "+ildct+ilme"}
    stream = container.add_stream(name, rate=timeline.rate, options=options)
    codec = stream.codec_context
    if encoding.fields:
        codec.field_order = FIELD_ORDERS[encoding.fields]
    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, encoding.pixels
    codec.time_base = stream.time_base = timeline.unit
    codec.sample_aspect_ratio = shape
    codec.thread_type = "AUTO"
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(codec, tag, getattr(frame, tag))
    codec.chroma_sample_location = frame.chroma_location
    if encoding.codec == "hevc" and encoding.muxer in ("mp4", "mov"):
        # Apple's players refuse the default tag.
        codec.codec_tag = "hvc1"
    try:
        container.start_encoding()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise VisCtrlError(
            f"{encoding.codec} can't encode {frame.width}x{frame.height} frames ({error.strerror}). "
            "Choose another --codec, or a folder of frames as the output."
        ) from None
    return stream


def _hdr10_parameters(light_levels: dict[str, bytes]) -> Iterator[str]:
    """FFmpeg's side data as x265 spells it. Screens fit PQ to their own brightness by these."""
    display, content = (light_levels.get(kind) for kind in LIGHT_LEVELS)
    if display and all(np.frombuffer(display, np.int32)[20:22]):
        ratios = np.divide(*np.frombuffer(display, np.int32)[:20].reshape(10, 2).T)
        red, green, blue, white = (f"({x:.0f},{y:.0f})" for x, y in ratios[:8].reshape(4, 2) * 50_000)
        yield f"master-display=G{green}B{blue}R{red}WP{white}L({ratios[9] * 1e4:.0f},{ratios[8] * 1e4:.0f})"
    if content:
        yield "max-cll={},{}".format(*np.frombuffer(content, np.uint32))
