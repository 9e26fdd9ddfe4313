"""Known shifts, growths and tints are taken out of what a model drew."""

from dataclasses import replace
from math import prod

import cv2
import numpy as np
import pytest
from diffusers.pipelines.qwenimage.pipeline_qwenimage_edit_plus import calculate_dimensions
from hypothesis import given, settings
from hypothesis import strategies as st

from editors.base import EditRequest
from editors.instruction.editor import canvas_for, laid, restored
from editors.instruction.registration import find_drift
from editors.instruction.tint import untinted
from editors.pixels.filters import blur, grow, shrink
from tests.miniature.drawing import GREY, Shape, draw

SIZE = 160, 224
OLD = Shape("square", "red", x=0.7, radius=0.3, angle=0.3)
NEW = replace(OLD, colour="blue", pattern="striped")
MASK = OLD.cover(*SIZE) > 0.5
NOTHING = np.zeros(SIZE, bool)


def ground(seed=0):
    values = blur(np.random.default_rng(seed).normal(size=(*SIZE, 3)).astype(np.float32), 4)
    return 0.5 + 0.3 * np.tanh(20 * values)


def drifted(picture, x, y, growth_x, growth_y):
    height, width = picture.shape[:2]
    shift = np.array([x * width, y * height]) - np.array([growth_x * (width - 1), growth_y * (height - 1)]) / 2
    matrix = np.c_[np.diag([1 + growth_x, 1 + growth_y]), shift]
    return cv2.warpAffine(picture, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def tinted(picture):
    return picture * np.float32([0.92, 0.85, 1.0]) + np.float32([0.07, 0.03, -0.04])


@settings(max_examples=8)
@given(st.tuples(*[st.floats(-0.07, 0.07)] * 3), st.floats(-0.02, 0.02), st.booleans())
def test_a_drift_is_found_within_a_pixel_even_on_a_plain_ground(moved, stretch, is_plain):
    drift, behind = np.array([*moved, moved[2] + stretch]), GREY if is_plain else ground()
    found = find_drift(draw([OLD], behind, *SIZE), tinted(drifted(draw([NEW], behind, *SIZE), *drift)), ~MASK)
    on_subject = np.argwhere(MASK)[:, ::-1] - np.divide(SIZE[::-1], 2)
    assert np.abs((found - drift)[:2] * SIZE[::-1] + (found - drift)[2:] * on_subject).max() < (1 if is_plain else 0.2)


def test_what_the_model_drew_comes_back_in_place_and_in_tint_though_it_redrew_a_corner():
    source, wanted = (draw([each], ground(), *SIZE) for each in (OLD, NEW))
    canvas = canvas_for(SIZE, 256)
    redrawn = draw([NEW, Shape("circle", "yellow", x=0.2, y=0.2, radius=0.2)], ground(), *SIZE)
    drawn = tinted(drifted(canvas.place(redrawn), 0.04, -0.03, 0.04, 0.05))
    picture = restored(EditRequest(source, MASK), canvas, source, drawn)
    assert np.abs(picture - wanted)[MASK].mean() < 0.015 < 0.15 < np.abs(canvas.lift(drawn) - wanted)[MASK].mean()


@pytest.mark.parametrize("behind", [ground(1), (0.9, 0.95, 0.2)], ids=["other", "plain"])
def test_surroundings_that_were_replaced_move_and_tint_nothing(behind):
    shown, drawn = draw([OLD], ground(), *SIZE), draw([], behind, *SIZE)
    assert not find_drift(shown, drawn, ~MASK).any()
    np.testing.assert_array_equal(untinted(drawn, shown, ~MASK), drawn)


def test_a_subject_that_fills_the_picture_is_left_as_drawn():
    request, canvas = EditRequest(ground(), ~NOTHING), canvas_for(SIZE, 256)
    drawn = canvas.place(ground(1))
    np.testing.assert_allclose(restored(request, canvas, request.source, drawn), canvas.lift(drawn), atol=1e-5)


def test_a_plain_ground_gives_an_offset_and_no_wild_gain():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, *SIZE, 3)).astype(np.float32)
    shown, wanted = draw([OLD], GREY, *SIZE) + noise[0], draw([NEW], GREY, *SIZE) + noise[1]
    assert np.abs(untinted(wanted + np.float32(0.03), shown, ~grow(MASK, 6)) - wanted)[MASK].mean() < 0.01


def test_settled_pixels_stay_and_new_paint_meets_them_without_a_seam():
    source, painted = (draw([each], GREY, *SIZE) for each in (OLD, replace(OLD, colour="blue")))
    settled = MASK & (np.arange(SIZE[1]) < 110)
    picture = laid(EditRequest(source, MASK, start=painted, settled=settled), 0.8 * painted, settled).picture
    np.testing.assert_array_equal(picture[settled], painted[settled])
    assert np.abs(picture - painted)[MASK].mean() < 0.01


def test_the_subjects_colours_go_on_past_its_outline():
    source, painted = (draw([each], GREY, *SIZE) for each in (OLD, replace(OLD, colour="blue")))
    result = laid(EditRequest(source, MASK), painted, NOTHING)
    assert result.mask is None
    assert np.abs(result.picture[grow(MASK, 3)] - painted[shrink(MASK, 3)][0]).max() < 0.05


def test_with_room_what_was_added_to_the_subject_is_taken_and_a_stray_change_is_not():
    hat, stray = Shape("circle", "yellow", x=0.7, y=0.2, radius=0.1), Shape("circle", "green", x=0.27, radius=0.04)
    request = EditRequest(draw([OLD], GREY, *SIZE), MASK, room=grow(MASK, 40))
    mask = laid(request, draw([OLD, hat, stray], GREY, *SIZE), NOTHING).mask
    assert mask[MASK | (hat.cover(*SIZE) > 0.9)].all() and not mask[stray.cover(*SIZE) > 0].any()


@given(st.tuples(st.integers(1, 4000), st.integers(1, 4000)), st.sampled_from(range(64, 1025, 32)))
def test_no_pipeline_has_to_resize_a_picture(crop, size):
    rows, columns = canvas_for(crop, size).shape
    assert min(rows, columns) >= 64 and prod((rows, columns)) <= size**2
    assert calculate_dimensions(size**2, columns / rows) == (columns, rows)
