import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editors.patch.pieces.chart import continued_plane, draped, folded, ironed, planar
from editors.patch.pieces.repeat import Tile, largest_patch, regularity
from editors.pixels.filters import blur, pixel_grid
from multiview.pictures.geometry import Box
from multiview.surfaces.plane import plane_through
from tests.editors.light.cloth import BODY, INNER, SHADING, X, Y

NOTHING = np.zeros_like(BODY)
GRID = pixel_grid((220, 220))


def checks(period, size=(200, 170)):
    x, y = cv2.split(pixel_grid(size))
    return np.dstack([0.5 + 0.2 * np.sin(2 * np.pi * x / period) + 0.2 * np.sin(2 * np.pi * y / period)] * 3)


@pytest.mark.parametrize("period", [17, 23, 40])
def test_a_swatch_cut_anywhere_repeats_without_a_seam(period):
    laid = Tile(checks(period)).at(pixel_grid((700, 600)))
    assert np.abs(laid[:, period:] - laid[:, :-period]).max() < 0.03
    assert np.abs(laid[period:] - laid[:-period]).max() < 0.03
    assert laid.std() > 0.18


def test_a_slope_of_light_on_a_swatch_does_not_become_a_grid():
    weave = 1 + 0.03 * np.random.default_rng(0).normal(size=X.shape)
    swatch = np.dstack([weave * (0.5 + X / 600)] * 3).astype(np.float32)
    assert blur(Tile(swatch).at(pixel_grid((700, 300))), 8).std() < 0.1 * blur(swatch, 8).std()


def test_a_distant_print_is_averaged_and_does_not_shimmer():
    assert Tile(checks(10)).at(GRID * 10.3)[2:-2, 2:-2].std() < 0.02


def test_checks_are_regular_and_blotches_are_not():
    blotches = blur(np.random.default_rng(0).random((170, 200, 3), np.float32), 4)
    assert regularity(blotches) < 1 < regularity(checks(20))


@given(st.integers(20, 100), st.integers(20, 100), st.floats(-1, 1))
def test_the_largest_patch_lies_inside_its_mask(width, height, slant):
    mask = np.hypot((X + slant * Y) / width, Y / height) < 1
    patch = np.pad(mask[largest_patch(mask)], 0)
    assert patch.mean() > 0.99 and patch.size > 0.1 * mask.sum()


def test_cloth_is_foreshortened_toward_the_outline_and_never_folds_over():
    chart = draped(BODY, np.eye(2), None, NOTHING, NOTHING)
    down, across = np.gradient(chart, axis=(0, 1))
    assert (across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0])[BODY].min() > 0.5
    assert across[110, 195, 0] > 1.15 * across[110, 110, 0]


@settings(max_examples=8)
@given(st.floats(-3, 3), st.floats(0.5, 2))
def test_a_chart_goes_on_from_its_settled_part_at_its_turn_and_size(angle, zoom):
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    whole, settled = draped(BODY, turn, None, NOTHING, NOTHING) + 500, X < 0
    chart = draped(BODY, np.eye(2), np.where(settled[..., None], whole, np.float32(0)), settled, NOTHING)
    np.testing.assert_allclose(chart[settled & BODY], whole[settled & BODY], atol=0.01)
    assert np.abs(chart - whole)[INNER].max() < 3 * zoom


def test_kinks_of_flow_are_taken_out_and_folds_put_in():
    whole = draped(BODY, np.eye(2), None, NOTHING, NOTHING)
    kinked = whole + 4 * np.dstack([np.sin(Y / 3), np.sin(X / 3)])
    for mended in (ironed(kinked, BODY), draped(BODY, np.eye(2), kinked, NOTHING, BODY)):
        assert np.abs(mended - whole)[INNER].mean() < 0.8
    assert np.corrcoef((folded(whole, SHADING, BODY) - whole)[INNER, 1], SHADING[INNER])[0, 1] > 0.7


@given(st.floats(-1, 1), st.floats(-0.8, 0.8), st.floats(0.5, 2))
def test_corners_give_a_rectangle_its_true_shape(tilt, turn, aspect):
    flat = np.float32([[-aspect, -1, 0], [aspect, -1, 0], [aspect, 1, 0], [-aspect, 1, 0]])
    camera = np.array([[640.0, 0, 320], [0, 640, 240], [0, 0, 1]])
    corners = cv2.projectPoints(flat, np.array([tilt, turn, 0]), np.array([0.3, 0.2, 9]), camera, None)[0]
    plane = plane_through(corners.ravel(), (640, 480), Box(100, 50, 540, 450), (220, 200))
    far = cv2.perspectiveTransform((corners - (100, 50)) / 2, plane)[2, 0]
    np.testing.assert_allclose(far, [aspect**0.5, aspect**-0.5], rtol=0.01)


def test_a_plane_is_continued_in_perspective():
    whole, seen = planar(np.array([[1, 0.2, 5], [0, 1.5, 9], [0, 0.004, 1]]), (220, 220)), Y < -20
    chart = continued_plane(np.where(seen[..., None], whole, np.float32(0)), NOTHING, seen)
    np.testing.assert_allclose(chart, whole, atol=0.05)
