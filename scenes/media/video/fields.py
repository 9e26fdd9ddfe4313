"""Interlacing. Its two woven fields are edited as one picture, and the output says which is first as the source did."""

from typing import Literal

import av
import av.filter

from scenes.media.rasters import Orientation

Fields = Literal["tff", "bff"]
"""Top or bottom field first."""

FIELD_ORDERS: dict[Fields, int] = {"tff": 4, "bff": 5}
"""AVFieldOrder for woven fields, as the ffmpeg command states it."""
_STATED: dict[int, Fields] = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}


def upright_fields(frame: av.VideoFrame, field_order: int, orientation: Orientation) -> Fields | None:
    """By the frame's own flags if it has them, since H.264's streams call every order top first."""
    fields = _flagged(frame) if frame.interlaced_frame else _STATED.get(field_order)
    # Turned on their side they are fields no more, and upside down they change places.
    if fields is None or orientation.transpose:
        return None
    is_swapped = orientation.mirror_y and frame.height % 2 == 0
    return "tff" if (fields == "tff") != is_swapped else "bff"


def marked(frame: av.VideoFrame, fields: Fields) -> av.VideoFrame:
    """Encoders go by each frame's own flags, which only a filter can set."""
    return _filtered(frame, setfield=fields)


def _flagged(frame: av.VideoFrame) -> Fields:
    """PyAV hides the flag, but `fieldorder` moves a picture of row numbers only if its bottom field is first."""
    first = _filtered(frame, scale="4:4", format="gray", geq="Y", fieldorder="tff")
    return "tff" if first.to_ndarray()[0, 0] == 0 else "bff"


def _filtered(frame: av.VideoFrame, **filters: str) -> av.VideoFrame:
    graph = av.filter.Graph()
    layout = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base={frame.time_base or 1}"
    source = graph.add("buffer", f"{layout}:colorspace={int(frame.colorspace)}:range={int(frame.color_range)}")
    graph.link_nodes(source, *(graph.add(*each) for each in filters.items()), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
