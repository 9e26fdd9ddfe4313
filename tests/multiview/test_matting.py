import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from editors.pixels.filters import grow
from multiview.pictures.geometry import Box
from multiview.pictures.matting import edit_box, matted
from multiview.settings import Subject

RED, GREEN, BLUE = np.eye(3, dtype=np.float32) * 0.9


@pytest.mark.parametrize("mask_radius", [99, 100, 101])
def test_no_rim_of_the_old_colour_and_no_halo_even_if_the_mask_is_a_pixel_off(mask_radius):
    distance = np.hypot(*np.mgrid[-130:130, -130:130]).astype(np.float32)
    share = cv2.GaussianBlur((distance < 100).astype(np.float32), (0, 0), 0.8)[..., None]
    source, wanted = (share * colour + (1 - share) * GREEN for colour in (RED, BLUE))
    layer = matted(Box(0, 0, 260, 260), source, np.broadcast_to(BLUE, source.shape), distance < mask_radius, 1.0)
    result, edge = layer.over(source), np.abs(distance - 100) < 2
    assert result[edge, 0].mean() < 0.03
    assert np.abs(result - wanted)[edge].mean() < 0.08
    assert np.array_equal(result[distance > 106], source[distance > 106])


@given(arrays(bool, (6, 8)), st.sampled_from([0, 1, 3]), st.integers(0, 99))
def test_a_layer_is_valid_and_stays_near_its_mask(blocks, feather, seed):
    mask = np.pad(np.kron(blocks, np.ones((5, 5), bool)), 40)
    source, colour = np.random.default_rng(seed).random((2, *mask.shape, 3), np.float32)
    layer = matted(Box(0, 0, *mask.shape[::-1]), source, colour, mask, feather)
    assert np.isfinite(layer.colour).all() and layer.alpha.min() >= 0 and layer.alpha.max() <= 1
    assert not layer.alpha[~grow(mask, 3 + 2 * feather)].any()
    assert np.count_nonzero(layer.alpha[edit_box(mask, Subject(feather=feather)).slices]) == np.count_nonzero(
        layer.alpha
    )
