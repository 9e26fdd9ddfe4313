import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from editors.pixels.filters import fill, grow, masked_blur, resize, shrink

masks = arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 20)))


@given(masks, st.integers(0, 4))
def test_growing_takes_in_the_pixels_within_that_distance(mask, pixels):
    places = np.argwhere(np.ones_like(mask))
    distance = np.linalg.norm(places[:, None] - np.argwhere(mask), axis=-1).min(1, initial=99).reshape(mask.shape)
    grown = grow(mask, pixels)
    assert grown[distance <= 0.97 * pixels].all()
    assert not grown[distance > 1.03 * pixels].any()
    assert not (shrink(mask, pixels) & ~mask).any()


@given(masks.filter(np.any), st.integers(0, 99))
def test_filling_keeps_what_is_known_and_invents_no_value_outside_its_range(known, seed):
    values = np.where(known, np.random.default_rng(seed).uniform(1, 2, known.shape), 50).astype(np.float32)
    filled = fill(values, known)
    assert np.array_equal(filled[known], values[known])
    assert values[known].min() - 1e-3 <= filled.min() and filled.max() <= values[known].max() + 1e-3


def test_a_masked_blur_ignores_what_is_outside():
    inside = np.zeros((60, 60), bool)
    inside[:, :30] = True
    for sigma in (2, 9):
        np.testing.assert_allclose(
            masked_blur(np.where(inside, 1, 9).astype(np.float32), inside, sigma)[inside], 1, 1e-3
        )


@given(st.integers(1, 9), st.integers(1, 30), st.integers(1, 30))
def test_resizing_keeps_any_number_of_channels(channels, width, height):
    values = np.broadcast_to(np.arange(channels, dtype=np.float32), (13, 17, channels)).copy()
    np.testing.assert_allclose(
        resize(values, (width, height)), np.broadcast_to(values[0, 0], (height, width, channels)), 1e-5
    )
