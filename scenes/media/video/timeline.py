"""Opening a video file safely, and listing its frames without decoding them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from editors.errors import VisCtrlError
from scenes.media.kinds import begins_like_video
from scenes.media.rasters import MAX_FRAME_PIXELS, check_frame_size, check_frames

# Containers that hold their own media. Playlists (HLS, DASH, concat) and patterns name other files and URLs.
SAFE_INPUT = {
    "format_whitelist": "mov,matroska,webm,gif,apng,webp_anim,avi,mpegts,mpeg,mpegvideo,mxf,flv,ogg,asf,dv,nut,ivf,"
    "h264,hevc,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
DEFAULT_RATE = Fraction(24)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders of these codecs skip their alpha."""
_H264_IDR = 5
_LOG_LOCK = threading.Lock()


@dataclass(frozen=True)
class Timeline:
    """When each frame is shown."""

    unit: Fraction
    """Seconds a tick."""
    ticks: np.ndarray
    """Each frame's start, and last of all the clip's end."""
    rate: Fraction
    """The nominal frames a second."""

    @classmethod
    def even(cls, count: int, rate: Fraction) -> "Timeline":
        return cls(1 / rate, np.arange(count + 1), rate)

    def __len__(self) -> int:
        return len(self.ticks) - 1

    def seconds(self, index: int) -> float:
        return float(int(self.ticks[index]) * self.unit)

    def first_from(self, seconds: float) -> int:
        """The first frame that starts this long after the first one, or later."""
        # Matroska rounds times to milliseconds.
        return int(np.searchsorted((self.ticks[:-1] - self.ticks[0]) * float(self.unit), seconds - 6e-4))

    def part(self, first: int, stop: int) -> "Timeline":
        """These frames, starting at zero."""
        return Timeline(self.unit, self.ticks[first : stop + 1] - self.ticks[first], self.rate)


def file_url(path: Path) -> str:
    """FFmpeg reads 'a:b.mp4' as a protocol and '-a.mp4' as an option."""
    return f"file:{path.absolute()}"


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    if not path.is_file():
        raise VisCtrlError(f"There is no file {path}. Check the path.")
    try:
        container = av.open(file_url(path), options=SAFE_INPUT)
    except av.FFmpegError as error:
        if begins_like_video(path):
            raise VisCtrlError(
                f"Can't read frame 0 of {path} ({error.strerror}): it is damaged or cut short. Copy or export it again."
            ) from None
        fault = "is of an unknown kind: it is no video, and playlists are not followed"
        raise VisCtrlError(
            f"{path} {fault if path.stat().st_size else 'is empty'}. "
            "Give an mp4, mov, mkv, webm or GIF file, or a folder of frames."
        ) from None
    films = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not films or films[0].codec_context is None:
        container.close()
        raise VisCtrlError(f"{path} holds no video that can be decoded. Export it as H.264, HEVC or ProRes.")
    # An animated AVIF has a still cover before its frames.
    return container, next((film for film in films if film.frames != 1 and film.codec_context), films[0])


def damaged(path: Path, frame: int, reason: object) -> VisCtrlError:
    return VisCtrlError(f"{path} is damaged or cut short at frame {frame} ({reason}). Copy or export it again.")


def read_timeline(path: Path) -> tuple[Timeline, np.ndarray | None]:
    """The frames' times, and the numbers of the frames that decoding can start from (None if times can't find them)."""
    container, stream = open_video(path)
    with container:
        rate = _fraction(stream.guessed_rate or stream.average_rate) or DEFAULT_RATE
        unit, codec = _fraction(stream.time_base), stream.codec_context
        check_frame_size(path, codec.width, codec.height)
        check_frames(path, stream.frames or (container.duration or 0) / av.time_base * float(stream.average_rate or 0))
        shown = _list_packets(path, container, stream)
        # Elsewhere a packet need not be a frame: it can be a field, or hidden, or lack the frames it builds on.
        is_indexed = container.format.name.startswith(("mov", "matroska", "gif")) and codec.name != "vp8"
        is_interlaced = codec.field_order > 1 and codec.name == "h264"
    packets_are_frames = is_indexed and not is_interlaced and _is_regular(shown)
    if not packets_are_frames:
        shown = _list_frames(path)
    if not shown:
        raise damaged(path, 0, "it has no frames")
    if any(tick is None for tick, _, _ in shown) or len({tick for tick, _, _ in shown}) < len(shown):
        return Timeline.even(len(shown), rate), None
    table = np.array(shown, np.int64)
    can_seek = packets_are_frames or (np.diff(table[:, 0]) > 0).all()
    table = table[table[:, 0].argsort()]
    end = table[-1, 0] + (table[-1, 1] or max(1, round(1 / rate / unit)))
    return Timeline(unit, np.append(table[:, 0], end), rate), np.flatnonzero(table[:, 2]) if can_seek else None


Shown = list[tuple[Any, int, bool]]
"""For each frame: its time if it has one, its duration, and whether it is a key frame."""


def _is_regular(shown: Shown) -> bool:
    ticks = {tick for tick, _, _ in shown}
    return bool(shown) and len(ticks) == len(shown) and None not in ticks and shown[0][2] and shown[0][0] == min(ticks)


def _list_packets(path: Path, container: InputContainer, stream: av.VideoStream) -> Shown:
    shown: Shown = []
    kind = container.format.name.partition(",")[0]
    promised = len(stream.index_entries) if kind == "mov" else stream.frames if kind == "avi" else 0
    read = 0
    with _logged_errors() as log:
        try:
            for packet in container.demux(stream):
                # After damage Matroska's reader skips ahead, and says so only in the log.
                complaints = [text.strip() for _, name, text in log if name == container.format.name]
                if complaints or packet.is_corrupt:
                    raise damaged(path, len(shown), complaints[0] if complaints else "part of its data is missing")
                if packet.size:
                    # An AVI counts the frames that it skips.
                    read = (packet.dts or 0) + max(1, packet.duration or 0) if kind == "avi" else read + 1
                if packet.size and not packet.is_discard:
                    shown.append((packet.pts, packet.duration or 0, packet.is_keyframe))
                    check_frames(path, len(shown))
        except av.FFmpegError as error:
            raise damaged(path, len(shown), error.strerror) from None
    if read < promised:
        raise damaged(path, len(shown), f"its header lists {promised} frames")
    if kind == "gif" and not _has_gif_trailer(path):
        raise damaged(path, len(shown), "its end is missing")
    return shown


def _has_gif_trailer(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 512))
        return file.read().rstrip(b"\0\r\n ").endswith(b"\0;")


def _list_frames(path: Path) -> Shown:
    shown: Shown = []
    container, stream = open_video(path)
    with container:
        try:
            for frame in frames_from_key(container, stream):
                shown.append((frame.pts, frame.duration, frame.key_frame))
        except av.FFmpegError as error:
            raise damaged(path, len(shown), error.strerror) from None
    return shown


def frames_from_key(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """The frames from the next key frame on; what precedes it can't be decoded."""
    decoder, keys = None, set()
    for packet in container.demux(stream):
        if packet.is_keyframe:
            decoder = decoder or _decoder(stream, packet)
            keys.add(packet.pts)
        for frame in decoder.decode(packet) if decoder else ():
            if decoder is not stream.codec_context:
                frame.key_frame = frame.pts in keys
            yield frame


def _decoder(stream: av.VideoStream, first: av.Packet) -> Any:
    decoder: Any = stream.codec_context
    has_alpha = any(name.lower() == "alpha_mode" and text == "1" for name, text in stream.metadata.items())
    if has_alpha and decoder.name in _ALPHA_DECODERS:
        decoder = av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r")
        for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(decoder, tag, getattr(stream.codec_context, tag))
    decoder.thread_type = "AUTO"
    # Decoders paper over damage unless told to explode. An open group of H.264 rightly mentions frames from before
    # its start, which would count as damage, so there only the marks on decoded frames tell.
    is_open_group = decoder.name == "h264" and _H264_IDR not in _h264_units(bytes(first), decoder.extradata)
    decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)} | ({} if is_open_group else {"err_detect": "explode"})
    return decoder


def _h264_units(packet: bytes, extradata: bytes | None) -> Iterator[int]:
    """The types of a packet's NAL units, which follow start codes or, in mp4 and mkv, their lengths."""
    if not extradata or extradata[0] != 1:
        yield from (unit[0] & 31 for unit in packet.split(b"\0\0\1")[1:] if unit)
        return
    width, place = (extradata[4] & 3) + 1, 0
    while place + width < len(packet):
        yield packet[place + width] & 31
        place += width + int.from_bytes(packet[place : place + width])


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    with _LOG_LOCK, av.logging.Capture() as log:
        level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield log
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skips)


def _fraction(value: Any) -> Fraction:
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)
