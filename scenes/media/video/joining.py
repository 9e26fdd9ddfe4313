"""Joining clips that were encoded alike into one, without encoding them again."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from scenes.media.video.encoder import Encoding, muxer_options
from scenes.media.video.timeline import Timeline, file_url

_REORDERED = {"h264": 2, "hevc": 2}
"""How many frames ahead of its time one may have to be decoded."""


def join(parts: Sequence[Path], path: Path, encoding: Encoding, timeline: Timeline) -> None:
    """The frames take the timeline's times. Each part is removed once it is copied, so little more space is needed."""
    ticks, ahead = timeline.ticks.tolist(), _REORDERED.get(encoding.codec, 0)
    decoded = iter([tick - (ticks[ahead] - ticks[0]) for tick in ticks[:ahead]] + ticks)
    options = muxer_options(encoding.muxer, timeline)
    with av.open(file_url(path), "w", encoding.muxer, container_options=options) as joined:
        stream, numbers = _stream_like(parts[0], joined, timeline), count()
        for part in parts:
            for number, packet in _numbered_packets(part, numbers):
                packet.stream, packet.time_base = stream, timeline.unit
                packet.pts, packet.dts = ticks[number], next(decoded)
                packet.duration = ticks[number + 1] - ticks[number]
                joined.mux(packet)
            part.unlink()


def _stream_like(part: Path, container: Any, timeline: Timeline) -> Any:
    with av.open(file_url(part)) as first:
        model = first.streams.video[0]
        stream = container.add_stream_from_template(model, opaque=True)
        stream.time_base = timeline.unit
        # A template leaves these out: Apple's tag for HEVC, ProRes's profile and shape of pixel, and the sign of VP9's alpha.
        stream.codec_context.codec_tag = model.codec_context.codec_tag
        stream.codec_context.sample_aspect_ratio = model.sample_aspect_ratio
        stream.metadata.update({name: text for name, text in model.metadata.items() if name.lower() == "alpha_mode"})
        return stream


def _numbered_packets(part: Path, numbers: Iterator[int]) -> Iterator[tuple[int, Any]]:
    """In the order of decoding, each with the number at which it is shown."""
    with av.open(file_url(part)) as container:
        times = np.sort([packet.pts for packet in container.demux() if packet.size])
    number_at = dict(zip(times.tolist(), numbers, strict=False))
    with av.open(file_url(part)) as container:
        yield from ((number_at[packet.pts], packet) for packet in container.demux() if packet.size)
