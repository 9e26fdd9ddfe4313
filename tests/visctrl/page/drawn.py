"""The stand-ins as the page shows them."""

import numpy as np

from editors.pixels.filters import overlap
from scenes.media.io import open_photo
from scenes.media.pictures import write_png
from tests.miniature.drawing import Shape, draw
from tests.visctrl.stand_ins import HEIGHT, WIDTH, centre_of, circle, mask_of

SIZE, REFERENCE_SIZE = (WIDTH, HEIGHT), (96, 96)
CIRCLE = centre_of(circle())


def photo_at(path):
    return open_photo(path).frame(0)


def is_marked(tab, shape):
    return overlap(tab.marked(SIZE)[0], mask_of(shape)) > 0.8


def write_yellow_cut_out():
    shape = Shape("circle", "yellow")
    write_png("yellow.png", np.dstack([draw([shape], height=96, width=96), shape.cover(96, 96)]))
