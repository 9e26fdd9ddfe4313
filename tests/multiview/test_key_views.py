"""The carrier alone, over a correspondence that is known: each view is the one before, moved to the right."""

import numpy as np
import pytest

from editors.pixels.filters import pixel_grid
from multiview.carrying.carrier import Target
from multiview.carrying.correspondence import Inherited, Relation, Seen
from multiview.carrying.key_views import KeyViewCarrier
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings, Subject
from scenes.media.pictures import MediaFiles

STEP, GRID = 3, pixel_grid((120, 80))
X = GRID[..., 0]
MASKS = [(np.abs(GRID - (50 + STEP * index, 40)) < 15).all(-1) for index in range(3)]


class Sliding:
    relief_span, keys_at_hand = 0.0, 2

    def mask(self, index):
        return MASKS[index]

    def relation(self, index, key, box, trust):
        places = GRID[box.slices] + np.float32([STEP * (key - index), 0])
        return Relation(key, box, places, np.full(box.size[::-1], trust, np.float32))

    def inherited(self, key, box):
        x = X[box.slices]
        return Inherited([self.relation(key, 0, box, 1)], x < 66, (x < 50).astype(np.float32), x < 60) if key else None

    def admit(self, key, box, edited):
        pass

    def stands_alone(self, index):
        return False

    def seen(self, index, box):
        return Seen([self.relation(index, 0, box, 0.25), self.relation(index, 2, box, 0.75)], MASKS[1][box.slices])


def begun(mends=None):
    """A carrier whose first view is painted with its own x."""
    views, run = SequenceViews([np.zeros((80, 120, 3), np.uint8)] * 3), Run(Settings(preset="light"), MediaFiles())
    carrier = KeyViewCarrier(Target(views, Subject(), MASKS, 0, (), run, mends, is_paint=True), Sliding())
    assert carrier.start(0) is None
    carrier.settle(0, painted(0, X))
    return carrier


def painted(index, plane):
    box = edit_box(MASKS[index], Subject())
    return ViewEdit(Layer(box, np.dstack([plane[box.slices]] * 3), np.float32(MASKS[index][box.slices])), MASKS[index])


@pytest.mark.parametrize("mends", [None, "worn"])
def test_a_start_tells_settled_from_worn_and_from_guessed(mends):
    start = begun(mends).start(2)
    x, inside = X[start.box.slices], MASKS[2][start.box.slices]
    assert np.allclose(start.picture[inside, 0], x[inside] - 2 * STEP, atol=1e-3)
    assert np.array_equal(start.known, x < 66) and np.array_equal(start.settled, x < 50)
    assert np.array_equal(start.worn, (x >= 50) & (x < 60) & bool(mends))


def test_settled_paint_stays_and_new_paint_is_blended_by_trust():
    carrier = begun()
    carrier.start(2)
    carrier.settle(2, painted(2, X - 2 * STEP + 100))
    layer = carrier.carry(1).layer
    x, inside = X[layer.box.slices], MASKS[1][layer.box.slices]
    assert np.allclose(layer.colour[inside, 0], (x - STEP + 75 * (x + STEP >= 50))[inside], atol=1e-3)
