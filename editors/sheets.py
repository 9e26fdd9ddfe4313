"""Labelled pictures on one sheet."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

BACKDROP = (24, 24, 24)


def sheet(rows: Sequence[Sequence[tuple[str, np.ndarray]]], height: int | None = None) -> np.ndarray:
    """Rows of labelled 8-bit pictures. Each is fitted into a tile shaped like the first, at this height or its own."""
    first_height, first_width = rows[0][0][1].shape[:2]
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
