"""A video file's frames by number, exactly, in either direction and in bounded memory."""

import threading
from collections import OrderedDict
from collections.abc import Generator
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from multiview.pictures.views import Frame
from multiview.running.store import digest
from scenes.media.pictures import RasterViews
from scenes.media.rasters import Orientation, Raster
from scenes.media.video.encoder import LIGHT_LEVELS
from scenes.media.video.fields import upright_fields
from scenes.media.video.planes import convert, decoded_raster
from scenes.media.video.timeline import damaged, frames_from_key, open_video, read_timeline

CACHE_BYTES = 512 * 2**20
CACHE_FRAMES = 256
_BACKWARD_RUN = 15


class VideoViews(RasterViews):
    """Reaching a frame decodes those before it, back to a key frame. The latest are kept, so reading backward decodes
    a chunk at a time. Reading forward, the decoder's own threads work ahead while the caller computes.
    """

    def __init__(self, path: Path, colour_space: str | None = None) -> None:
        self.path, self.colour_space = Path(path).absolute(), colour_space
        self.timeline, self._keys = read_timeline(Path(path))
        self._reset()
        container, stream = open_video(self.path)
        with container:
            shape = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or Fraction(1)
            self.codec = stream.codec_context.codec.canonical_name
            field_order = stream.codec_context.field_order
        self._stored_size: tuple[int, int] | None = None
        self._capacity = 1
        first = self._decoded(0)
        self._stored_size = first.width, first.height
        self._capacity = int(np.clip(CACHE_BYTES // sum(plane.buffer_size for plane in first.planes), 2, CACHE_FRAMES))
        self._orientation = _orientation(first)
        self.pixel_shape = Fraction(*self._orientation.pair(shape.numerator, shape.denominator))
        """An upright pixel's width over its height."""
        self.light_levels = {kind: bytes(first.side_data[kind]) for kind in LIGHT_LEVELS if first.side_data.get(kind)}
        """HDR10's side data."""
        self.fields = upright_fields(first, field_order, self._orientation)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._cache: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._recent: dict[int, Frame] = {}
        self._decoder: Generator[tuple[int, av.VideoFrame]] | None = None
        self._next = 0

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | dict.fromkeys(("_lock", "_cache", "_recent", "_decoder"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._reset()

    def __len__(self) -> int:
        return len(self.timeline)

    def size(self, index: int) -> tuple[int, int]:
        assert self._stored_size
        return self._orientation.pair(*self._stored_size)

    @cached_property
    def fingerprint(self) -> str:
        return digest((self.path, self.colour_space))

    def raster(self, index: int) -> Raster:
        return decoded_raster(self._decoded(index), self._orientation, self.colour_space)

    def frame(self, index: int) -> Frame:
        recent = self._recent
        if index not in recent:
            recent = self._recent = dict(list(recent.items())[-2:]) | {index: self.raster(index).frame()}
        return recent[index]

    def _decoded(self, index: int) -> av.VideoFrame:
        if not 0 <= index < len(self):
            raise IndexError(index)
        with self._lock:
            if index not in self._cache:
                self._decode_to(index)
            self._cache.move_to_end(index)
            return self._cache[index]

    def _decode_to(self, index: int) -> None:
        # Going backward through short runs between key frames, as in ProRes, one start serves several frames.
        start = max(0, index - min(_BACKWARD_RUN, self._capacity - 1)) if index + 1 in self._cache else index
        keys = [] if self._keys is None else self._keys[: np.searchsorted(self._keys, start, "right")][-3:].tolist()
        # A short way ahead, decoding on is cheaper than starting a decoder.
        if self._decoder is None or index < self._next or (keys and keys[-1] > self._next + 8):
            ticks = None if self._keys is None else self.timeline.ticks
            self._decoder = _numbered_frames(self.path, ticks, keys[::-1], index, len(self))
        decoder, self._decoder = self._decoder, None
        for number, frame in decoder:
            if self._stored_size and self._stored_size != (frame.width, frame.height):
                # Screen recordings and calls change size on the way.
                frame = convert(frame, width=self._stored_size[0], height=self._stored_size[1])
            self._cache[number] = frame
            self._cache.move_to_end(number)
            if len(self._cache) > self._capacity:
                self._cache.popitem(last=False)
            if number == index:
                self._decoder, self._next = decoder, index + 1
                return


def _numbered_frames(
    path: Path, ticks: np.ndarray | None, keys: list[int], wanted: int, count: int
) -> Generator[tuple[int, av.VideoFrame]]:
    """Consecutive frames from `wanted` or before. Seeking can land late; earlier keys, then the start, are tried."""
    # A reader that is still open when Python exits closes this generator after `av` is gone.
    undecodable = av.FFmpegError
    for key in [*filter(None, keys), 0]:
        container, stream = open_video(path)
        with container:
            number, frames = 0, frames_from_key(container, stream)
            if key and ticks is not None:
                try:
                    container.seek(int(ticks[key]), stream=stream)
                    first = next(frame for frame in frames if frame.key_frame and frame.pts in ticks)
                except av.FFmpegError, StopIteration:
                    continue
                number, frames = int(np.searchsorted(ticks, first.pts or 0)), chain([first], frames)
                if number > wanted:
                    continue
            try:
                for frame in frames:
                    if (
                        frame.is_corrupt
                        or frame.decode_error_flags
                        or (ticks is not None and frame.pts != ticks[number])
                    ):
                        raise damaged(path, number, "it can't be decoded")
                    yield number, frame
                    number += 1
            except undecodable as error:
                raise damaged(path, number, error.strerror) from None
            raise damaged(path, number, f"it should have {count} frames")


def _orientation(frame: av.VideoFrame) -> Orientation:
    """From the display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
