"""Pictures for people to look at: labelled tiles on one sheet, and a tinted mask."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from editors.base import Mask

TINT = (255, 40, 160)
KEPT_TINT = (0, 230, 140)
BACKDROP = (24, 24, 24)


def sheet(
    rows: Sequence[Sequence[tuple[str, np.ndarray]]], height: int | None = None, shaped_like: np.ndarray | None = None
) -> np.ndarray:
    """Rows of labelled 8-bit pictures. Each is fitted into a tile of one shape and height, by default the first's."""
    first_height, first_width = (rows[0][0][1] if shaped_like is None else shaped_like).shape[:2]
    height = height or first_height
    width = max(1, round(first_width * height / first_height))
    font = ImageFont.load_default(max(12, min(width, height) // 18))
    band = round(font.getbbox("Ag")[3] * 1.4)
    page = Image.new("RGB", (width * max(map(len, rows)), (height + band) * len(rows)), BACKDROP)
    for down, row in enumerate(rows):
        for across, (label, frame) in enumerate(row):
            tile = Image.new("RGB", (width, height + band), BACKDROP)
            tile.paste(ImageOps.pad(Image.fromarray(frame), (width, height), color=BACKDROP), (0, band))
            ImageDraw.Draw(tile).text((band // 3, band // 2), label, "white", font, anchor="lm")
            page.paste(tile, (across * width, down * (height + band)))
    return np.asarray(page)


def tinted(frame: np.ndarray, mask: Mask, tint: tuple[int, int, int] = TINT) -> np.ndarray:
    """An 8-bit picture with the mask tinted and outlined."""
    shown = frame.copy()
    shown[mask] = frame[mask] // 2 + np.array(tint, np.uint8) // 2
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(shown, outlines, -1, (255, 255, 255), max(1, max(mask.shape) // 600))
