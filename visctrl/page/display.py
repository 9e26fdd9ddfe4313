"""What the page shows of a picture, and its few kinds of text. Users' words never become markup."""

from html import escape
from pathlib import Path

import av
import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import resize, scaled, size_of
from editors.pixels.sheets import KEPT_TINT, tinted
from multiview.pictures.views import Frame
from scenes.media.io import frame_rate, open_clip, write_frames
from visctrl.jobs.faults import in_one_line
from visctrl.page.session import Clicks

SHOWN_PIXELS = 1024
"""The longer side of a picture to click in. Every click sends it again."""
_DOT_COLOURS = {"point": (0, 220, 90), "exclude": (235, 30, 30), "keep": (20, 110, 255), "corner": (255, 200, 0)}


def shown(frame: Frame, mask: Mask | None, clicks: Clicks, kept: Mask | None = None) -> Frame:
    scale = _scale(frame)
    size = scaled(size_of(frame), scale)
    mask, kept = (np.zeros(size[::-1], bool) if each is None else resize(each, size) for each in (mask, kept))
    picture = tinted(tinted(resize(frame, size), mask & ~kept), kept, KEPT_TINT)
    for kind, x, y in clicks:
        for radius, colour in ((9, (255, 255, 255)), (7, _DOT_COLOURS[kind])):
            cv2.circle(picture, (int(x * scale), int(y * scale)), radius, colour, -1, cv2.LINE_AA)
    return picture


def pixel_at(frame: Frame, clicked: list[int]) -> tuple[int, int]:
    """The pixel of the frame under a click on its shown picture."""
    x, y = np.clip((np.array(clicked) + 0.5) / _scale(frame), 0, np.subtract(size_of(frame), 1))
    return int(x), int(y)


def _scale(frame: Frame) -> float:
    return SHOWN_PIXELS / max(size_of(frame))


def playable(film: Path) -> Path:
    """The film if browsers play it, otherwise a silent copy that they do; the download keeps its 10 bits."""
    with av.open(film) as container:
        codec = container.streams.video[0].codec_context
        if codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p"):
            return film
    views, stand_in = open_clip(film), film.with_name("for-the-browser.mp4")
    write_frames(
        (resize(frame, scaled(size_of(frame), min(1, _scale(frame)))) for frame in views), stand_in, frame_rate(views)
    )
    return stand_in


def note(*lines: str) -> str:
    return "".join(f'<p class="note">{escape(line)}</p>' for line in lines)


def fault(error: BaseException) -> str:
    return f'<p class="fault" role="alert">{escape(in_one_line(error))}</p>'


def progress_bar(text: str, share: float | None) -> str:
    return ("<progress></progress>" if share is None else f'<progress value="{share:.3f}"></progress>') + note(text)
