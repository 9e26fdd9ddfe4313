import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from multiview.pictures.geometry import Box, extended, pack_mask, reframe, unpack_mask, without_specks
from multiview.pictures.layers import Layer, merge

masks = arrays(bool, st.tuples(st.integers(1, 24), st.integers(1, 24)))
boxes = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height), *[st.integers(0, 12)] * 2, *[st.integers(1, 12)] * 2
)
CANVAS = Box(0, 0, 24, 24)


def filled(box):
    return reframe(np.ones(box.size[::-1], bool), box, CANVAS)


@given(masks)
def test_a_packed_mask_comes_back_whole(mask):
    assert np.array_equal(unpack_mask(pack_mask(mask)), mask)


@given(masks)
def test_the_box_around_a_mask_is_tight(mask):
    box = Box.around(mask)
    inside = mask[box.slices]
    assert inside.sum() == mask.sum()
    assert box.is_empty or all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))


@given(boxes, boxes)
def test_boxes_intersect_and_unite_as_their_pixels_do(first, second):
    assert np.array_equal(filled(first.intersection(second)), filled(first) & filled(second))
    assert first.union(second) == Box.around(filled(first) | filled(second))


@given(boxes, st.integers(0, 5))
def test_extending_keeps_the_inside_and_repeats_the_border(box, margin):
    values = np.arange(np.prod(box.size), dtype=np.float32).reshape(box.size[::-1])
    assert np.array_equal(extended(values, box, box.padded(margin)), np.pad(values, margin, "edge"))


@given(st.lists(boxes, min_size=1, max_size=4), st.integers(0, 99))
def test_a_merged_layer_equals_its_layers_laid_on_in_order(places, seed):
    random = np.random.default_rng(seed)
    layers = [
        Layer(box, *(random.random((*box.size[::-1], *more), np.float32) for more in ([3], []))) for box in places
    ]
    expected = random.random((24, 24, 3), np.float32)
    merged, found = merge(layers), expected.copy()
    found[merged.box.slices] = merged.over(found[merged.box.slices])
    for layer in layers:
        expected[layer.box.slices] = layer.over(expected[layer.box.slices])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_specks_and_pinholes_go_and_real_holes_stay():
    clean = np.zeros((100, 100), bool)
    clean[10:90, 10:90] = True
    clean[40:60, 40:60] = False
    noisy = clean.copy()
    noisy[2, 2], noisy[20, 20] = True, False
    assert np.array_equal(without_specks(noisy), clean)
