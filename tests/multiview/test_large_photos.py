"""A photo past the working size, here made small by lowering that size."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.pixels.filters import resize
from multiview.pictures import geometry
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer, composite, merge
from multiview.pictures.views import SequenceViews

DOWN, ACROSS = np.indices((90, 120))
PHOTO = np.dstack([2 * ACROSS, 2 * DOWN, ACROSS + DOWN]).astype(np.uint8)


@pytest.fixture(autouse=True, scope="module")
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(geometry, "WORKING_PIXELS", 1200)
        patch.setattr(geometry, "_STRIP_PIXELS", 500)
        yield


@given(st.integers(0, 30), st.integers(0, 30), st.integers(70, 120), st.integers(60, 90))
def test_a_working_crop_laid_back_lands_where_it_was(x0, y0, x1, y1):
    box = Box(x0, y0, x1, y1)
    crop = SequenceViews([PHOTO]).working_crop(0, box)
    assert crop[..., 0].size <= 1240
    laid = composite(np.zeros_like(PHOTO), Layer(box, crop, np.ones(crop.shape[:2], np.float32)))
    inside = box.padded(-6).slices
    assert np.abs(laid[inside].astype(int) - PHOTO[inside]).max() <= 1
    laid[box.slices] = 0
    assert not laid.any()


def test_small_crops_and_a_clips_frames_keep_their_size():
    assert SequenceViews([PHOTO]).working_crop(0, Box(0, 0, 20, 20)).shape == (20, 20, 3)
    assert SequenceViews([PHOTO[:30, :40]]).working_crop(0, Box(0, 0, 40, 30)).shape == (30, 40, 3)
    assert SequenceViews([PHOTO] * 2).working_crop(0, Box(0, 0, 120, 90)).shape == PHOTO.shape


def test_strips_of_a_coarse_layer_meet_without_a_seam():
    alpha = np.random.default_rng(0).random((30, 40), np.float32)
    strips = list(Layer(Box(0, 0, 120, 90), np.dstack([alpha] * 3), alpha).strips())
    assert len(strips) > 5
    assert np.vstack([strip.alpha for strip in strips]) == pytest.approx(resize(alpha, (120, 90)), abs=0.03)


def test_a_coarse_and_a_fine_layer_merge():
    def plain(box, size, grey):
        return Layer(box, np.full((size, size, 3), grey, np.float32), np.ones((size, size), np.float32))

    laid = composite(PHOTO, merge([plain(Box(0, 0, 90, 90), 30, 1), plain(Box(80, 30, 110, 60), 30, 0)]))
    assert (laid[10, 10] == 255).all()
    assert not laid[40:50, 86:104].any()
    assert np.array_equal(laid[70:, 96:], PHOTO[70:, 96:])


def test_specks_go_and_the_outline_keeps_its_detail():
    disc = np.hypot(ACROSS - 60, DOWN - 45) < 40
    specked = disc.copy()
    specked[45, 60], specked[2, 2] = False, True
    assert np.array_equal(geometry.without_specks(specked), disc)
