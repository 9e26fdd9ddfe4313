"""Tiny drawn files for tests of the front door: a red circle that moves right, and blue stripes to give it."""

from pathlib import Path

import numpy as np

from multiview.pictures.layers import to_frame
from scenes.media.io import write_frames
from scenes.media.pictures import write_png
from tests.miniature.drawing import GREY, Shape, draw

WIDTH, HEIGHT, FRAMES, FPS = 160, 96, 6, 10
BOX = 18, 20, 78, 76
"""Around the circle in frame 0."""
SQUARE = Shape("square", "green", x=1.42, y=0.3, radius=0.2)
"""A bystander."""


def circle(index=0):
    return Shape("circle", "red", x=0.5 + 0.03 * index, radius=0.27)


def mask_of(shape):
    return shape.cover(HEIGHT, WIDTH) > 0.5


def centre_of(shape):
    return round(shape.x * HEIGHT), round(shape.y * HEIGHT)


def frame(index=0):
    return to_frame(draw([circle(index), SQUARE], GREY, HEIGHT, WIDTH))


def is_blue(picture, shape):
    red, green, blue = picture[mask_of(shape)].mean(0)
    return blue > 1.3 * max(red, green)


def write_into(folder: Path) -> Path:
    """photo.png, clip.mp4, mask.png, masks/, reference.png, and cut-out.png, whose alpha channel is its mask."""
    (folder / "masks").mkdir(parents=True)
    write_png(folder / "photo.png", frame())
    write_png(folder / "mask.png", mask_of(circle()))
    write_frames(map(frame, range(FRAMES)), folder / "clip.mp4", FPS)
    for index in range(FRAMES):
        write_png(folder / "masks" / f"{index:05d}.png", mask_of(circle(index)))
    stripes = Shape("circle", "blue", "striped")
    reference = draw([stripes], height=96, width=96)
    write_png(folder / "reference.png", reference)
    write_png(folder / "cut-out.png", np.dstack([reference, stripes.cover(96, 96)]))
    return folder
