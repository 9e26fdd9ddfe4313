import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.base import EditRequest
from editors.diffusion.canvas import Canvas, beginning, paste_back
from editors.pixels.filters import grow, shrink
from tests.miniature.drawing import COLOURS, GREY, Shape, draw
from tests.miniature.measuring import mask_of, overlap, request_for

sides = st.integers(1, 300)


@given(sides, sides, st.floats(0, 0.99), st.floats(0, 0.99))
def test_a_cut_out_comes_back_to_its_place(height, width, top, left):
    mask = np.zeros((height, width), bool)
    mask[int(top * height) :, int(left * width) :] = True
    source = np.where(mask[..., None], np.float32(COLOURS["red"]), np.float32(GREY))
    canvas = Canvas.centred(mask, 64)
    cut_out = canvas.cut_out(source, mask)
    assert cut_out.shape == (64, 64, 3)
    assert (cut_out[[0, -1]] == 1).all()
    picture, _ = paste_back(EditRequest(source, mask), canvas, cut_out, 0.9)
    np.testing.assert_allclose(picture[mask], source[mask], atol=1e-4)


@given(sides, sides)
def test_a_filled_canvas_keeps_the_native_area_in_whole_units(height, width):
    rows, columns = Canvas.filled((height, width), 512, 64).shape
    assert rows % 64 == columns % 64 == 0
    assert 0.85 < rows * columns / 512**2 < 1.15


@pytest.mark.parametrize("radius", [0.3, 0.44])
def test_no_white_reaches_the_result_even_if_the_subject_shrinks(radius):
    request = request_for(Shape("circle", "red"), 200, 260)
    decoded = draw([Shape("circle", "blue", radius=radius)])
    picture, mask = paste_back(request, Canvas.centred(request.mask, 64), decoded, 0.85)
    assert np.abs(picture[grow(mask, 4)] - COLOURS["blue"]).max() < 0.1


def test_a_white_subject_stays_white():
    request = request_for(Shape("circle", "red"))
    canvas = Canvas.centred(request.mask, 64)
    for white in (0.93, 1.0):
        decoded = canvas.cut_out(np.full((64, 64, 3), white, np.float32), request.mask)
        assert paste_back(request, canvas, decoded, 0.05)[0][request.mask].min() > 0.9


def test_with_room_the_new_outline_is_pasted_and_the_old_one_painted_out():
    old, new = Shape("circle", "red", radius=0.3), Shape("triangle", "blue", radius=0.33)
    request = request_for(old, 200, 200, room=grow(mask_of(old, 200, 200), 25))
    canvas, drawn = Canvas.centred(request.room, 256), mask_of(new, 200, 200)
    picture, mask = paste_back(request, canvas, canvas.cut_out(draw([new], GREY, 200, 200), drawn), 0.85)
    assert overlap(mask, drawn | request.mask) > 0.97
    assert np.abs(picture[shrink(drawn, 2)] - COLOURS["blue"]).max() < 0.1
    assert np.abs(picture[request.mask & ~grow(drawn, 4)] - GREY).max() < 0.05


def test_what_a_start_picture_adds_inside_the_room_joins_the_subject():
    body, hat, far = Shape(radius=0.2), Shape("square", "blue", y=0.26, radius=0.06), Shape(x=0.1, y=0.9, radius=0.05)
    request = request_for(body, start=draw([body, hat, far], GREY), room=grow(mask_of(body), 10))
    subject = beginning(request)[1]
    assert subject[mask_of(hat)].all()
    assert not subject[mask_of(far)].any()
