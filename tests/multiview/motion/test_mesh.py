import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editors.pixels.filters import grow, luminance, pixel_grid, resize, sample, shrink
from multiview.carrying.motion.footage import Glimpse, flow_between
from multiview.carrying.motion.links import anchored
from multiview.carrying.motion.mesh import length
from multiview.pictures.geometry import Box
from tests.multiview.rendered import mottle

BOX = Box(0, 0, 100, 80)
CELLS, PIXELS = pixel_grid(BOX.size), pixel_grid((200, 160))
SKIN, OTHER, GROUND = (luminance(mottle((200, 160), seed, (0.5, 0.5, 0.5))) for seed in range(3))


def glimpse(picture, mask):
    return Glimpse(BOX, (picture * 255).astype(np.uint8), resize(mask, BOX.size), None)


def body(motion=((1, 0, 0), (0, 1, 0)), skin=SKIN):
    """A disc over still ground. `motion` takes its pixels back to where they began."""
    places = cv2.transform(PIXELS, np.array(motion, float))
    mask = length(places - np.float32([100, 80])) < 55
    return np.where(mask, sample(skin, places, cv2.INTER_CUBIC), GROUND), mask


def true_shift(motion):
    return resize(cv2.transform(PIXELS, motion) - PIXELS, BOX.size) / 2


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-4, 4), st.floats(0.96, 1.04), st.floats(-6, 6), st.floats(-6, 6))
def test_a_step_is_right_up_to_the_outline(degrees, zoom, x, y):
    motion = cv2.getRotationMatrix2D((100, 80), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]])
    moved = glimpse(*body(motion))
    assert length(flow_between(moved, glimpse(*body())) - true_shift(motion))[moved.mask].max() < 0.5


def test_a_pole_in_front_does_not_hold_the_body_back():
    motion, pole = np.array([[1.0, 0, -8], [0, 1, 0]]), np.abs(PIXELS[..., 0] - 100) < 9
    before, after = (glimpse(np.where(pole, 0.05, picture), mask & ~pole) for picture, mask in (body(), body(motion)))
    assert np.quantile(length(flow_between(after, before) - true_shift(motion))[after.mask], 0.99) < 0.5


def test_limbs_that_slide_past_each_other_go_their_own_ways():
    left, mask = PIXELS[..., 0] < 100, (np.abs(PIXELS - (100, 80)) < (50, 60)).all(-1)
    before = glimpse(np.where(left, SKIN, OTHER), mask)
    after = glimpse(np.where(left, np.roll(SKIN, 4, 0), np.roll(OTHER, -4, 0)), mask)
    down = flow_between(after, before)[..., 1]
    clear = shrink(after.mask, 4) & ~grow(np.abs(CELLS[..., 0] - 49.5) < 1, 3)
    assert np.abs(down - np.where(CELLS[..., 0] < 50, -2, 2))[clear].max() < 0.4


def test_drift_is_undone_by_the_key_view_even_in_other_light():
    key, (picture, mask) = glimpse(*body()), body()
    here = glimpse(picture * (0.6 + PIXELS[..., 0] / 400), mask)
    shift = 0.7 * np.sin(CELLS / 12)
    for _ in range(2):
        shift = anchored(here, key, shift, here.mask.astype(np.float32))
    assert np.quantile(length(shift)[here.mask], 0.95) < 0.2


def test_a_key_view_that_no_longer_looks_the_same_does_not_pull():
    key, here = glimpse(*body()), glimpse(*body(skin=OTHER))
    shift = anchored(here, key, np.ones_like(CELLS), here.mask.astype(np.float32))
    assert np.quantile(length(shift - 1)[here.mask], 0.95) < 0.1


def test_a_piece_that_went_astray_is_found_again_beside_the_rest():
    key = glimpse(*body())
    shift = np.float32(6) * (CELLS[..., 1:] < 24) * np.ones_like(CELLS)
    for _ in range(4):
        shift = anchored(key, key, shift, key.mask.astype(np.float32))
    assert np.quantile(length(shift)[key.mask], 0.95) < 0.2


@pytest.mark.parametrize("skin", [np.full_like(SKIN, 0.5), 0.5 + 0.45 * np.sign(np.sin(PIXELS.sum(-1) / 3))])
def test_a_blank_or_striped_body_that_is_still_stays_still(skin):
    still = glimpse(*body(skin=skin))
    shift = anchored(still, still, flow_between(still, still), still.mask.astype(np.float32))
    assert length(shift).max() < 0.05
