import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.patch.pieces.wrapping import Cylinder, wrapped
from editors.pixels.filters import pixel_grid

SIZE = 320, 320


def can(tilt=0.0, sag=0.0, radius=50, height=180):
    """The mask of a can, and the true angle and height of each pixel on it."""
    x, y = cv2.split(cv2.transform(pixel_grid(SIZE), cv2.getRotationMatrix2D((160, 160), tilt, 1)) - 160)
    angle = np.arcsin(np.clip(x / radius, -1, 1))
    drop = sag * radius * np.cos(angle)
    return (np.abs(x) < radius) & (np.abs(y) < height / 2 + drop), angle, (y - drop) / height + 0.5


def printed(angle, height):
    """Red grows to the right and green downward, so that a colour tells its place."""
    return np.dstack([0.5 + angle / np.pi, height.clip(0, 1), np.full_like(angle, 0.5)]).astype(np.float32)


MASK, *PLACES = can(radius=60, height=160)
LABEL = [(Cylinder.of(MASK), printed(*PLACES))]


@given(st.floats(-35, 35), st.floats(0, 0.4))
def test_a_label_lands_in_its_place_on_a_tilted_can_seen_from_above(tilt, sag):
    mask, angle, height = can(tilt, sag)
    body = Cylinder.of(mask)
    assert body.fits(LABEL[0][0])
    picture = wrapped(body, LABEL, np.zeros((*SIZE, 3), np.float32), np.zeros_like(mask))
    front = mask & (np.abs(angle) < 0.8) & (height > 0.05)
    assert np.abs(picture - printed(angle, height))[front].max() < 0.07
    assert not body.lid(SIZE)[front].any() and body.lid(SIZE)[mask & (height < -0.06)].all()


def test_a_turned_can_goes_on_from_its_settled_side():
    mask, angle, height = can()
    picture = wrapped(Cylinder.of(mask), LABEL, printed(angle + 0.6, height), mask & (angle < -0.3))
    new = mask & (angle > -0.3) & (angle < 0.2)
    assert np.abs(picture - printed(angle + 0.6, height))[new].mean() < 0.015


@pytest.mark.parametrize("shape", ["head", "legs", "lying", "cut off", "speck"])
def test_other_shapes_are_no_cylinders(shape):
    x, y = cv2.split(pixel_grid(SIZE) - 160)
    masks = {
        "head": np.hypot(x / 80, y / 110) < 1,
        "legs": can()[0] & ~((np.abs(x) < 15) & (y > 30)),
        "lying": can(90)[0],
        "cut off": can(height=400)[0],
        "speck": can(radius=3, height=9)[0],
    }
    assert Cylinder.of(masks[shape]) is None
