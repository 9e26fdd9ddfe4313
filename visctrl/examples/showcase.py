"""The README's picture: a coat, a colour, a print and a decal, each under its source."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from editors.pixels.sheets import sheet
from multiview.pictures.views import Frame
from multiview.running.run import Progress
from scenes.media.io import open_photo
from visctrl.examples.media import CUP, MOTORCYCLE, TABLE_CORNERS, demo_photo
from visctrl.frames import edit_frames

_INSET_SHARE = 0.24
_TILE = 540, 360
_TARTAN = ((24, 60, 130), 40), ((16, 20, 40), 10), ((20, 110, 70), 40), ((240, 210, 60), 4), ((20, 110, 70), 16)
"""Each band's colour and width."""


def showcase(source: Frame, coated: Frame, reference: Frame, progress: Progress | None = None) -> Frame:
    """The coat is given, from the demo's clip. The photos are edited here."""
    columns = [("A coat: --reference", source, reference, coated), *_edited_photos(progress)]
    befores = [(label, with_inset(_cropped(before), look)) for label, before, look, _ in columns]
    return sheet([befores, [("", _cropped(after)) for *_, after in columns]])


def with_inset(frame: Frame, inset: Frame) -> Frame:
    """The inset in the bottom right corner."""
    room = round(_INSET_SHARE * frame.shape[1]), round(1.2 * _INSET_SHARE * len(frame))
    small, shown = np.asarray(ImageOps.contain(Image.fromarray(inset).convert("RGB"), room)), frame.copy()
    shown[-small.shape[0] :, -small.shape[1] :] = small
    return shown


def _edited_photos(progress: Progress | None) -> Iterator[tuple[str, Frame, Frame, Frame]]:
    blue, tartan, logo = np.full((8, 8, 3), (0, 90, 200), np.uint8), _tartan(), _logo()
    briefs: list[tuple[str, str, Frame, dict[str, Any]]] = [
        ("A colour: --colour", "motorcycle_left.png", blue, {"colour": "#005AC8"} | MOTORCYCLE),
        ("A print: --reference", "coffee.png", tartan, {"reference": tartan} | CUP),
        ("A decal: --decal", "coffee.png", logo, {"decal": logo, "corners": TABLE_CORNERS}),
    ]
    for label, name, look, settings in briefs:
        photo = open_photo(demo_photo(name)).frame(0)
        (edited,) = edit_frames([photo], preset="light", progress=progress, **settings)
        yield label, photo, look, edited.picture


def _cropped(frame: Frame) -> Frame:
    return np.asarray(ImageOps.fit(Image.fromarray(frame), _TILE, centering=(0.3, 0.5)))


def _tartan() -> Frame:
    threads = np.array([colour for colour, width in (*_TARTAN, *_TARTAN[::-1]) * 3 for _ in range(width // 2)])
    return ((threads[:, None] + threads[None]) // 2).astype(np.uint8)


def _logo() -> Frame:
    logo = Image.new("RGBA", (512, 512))
    pen = ImageDraw.Draw(logo)
    pen.circle((256, 256), 240, "#005AC8", "white", 24)
    pen.text((256, 256), "visctrl", "white", ImageFont.load_default(130), anchor="mm", stroke_width=3)
    return np.asarray(logo)
