import numpy as np
import pytest

from multiview.surfaces.steadying import Steadier
from tests.multiview.rendered import mottle

GROUND = mottle((200, 120), 0, (0.6, 0.5, 0.4))
PLANE = GROUND[..., 0] * 4 - 2


def steadied(planes, indices, fades):
    steadier, results = Steadier(), []
    for shift, (plane, index, fade) in enumerate(zip(planes, indices, fades, strict=True)):
        window = np.s_[:, 2 * shift : 2 * shift + 160]
        steadier.turn_to(index, GROUND[window] * np.float32(fade))
        result = steadier.steadied("shading", plane[window], 0.8, is_light=True)
        steadier.remember(index, GROUND[window] * np.float32(fade), {"shading": result})
        results.append((result - PLANE[window])[10:-10, 10:-10])
    return results


def test_an_error_in_one_frame_is_damped_and_detail_moves_with_the_picture():
    first, second, third = steadied([PLANE, PLANE, PLANE + 0.5], [0, 1, 2], [1, 1, 1])
    assert not first.any() and np.abs(second).mean() < 0.01
    assert third.mean() == pytest.approx(0.1, abs=0.02)


def test_a_fade_is_followed_at_once():
    dimmer = np.float32(2.2 * np.log(0.92))
    assert steadied([PLANE, PLANE + dimmer], [0, 1], [1, 0.92])[1].mean() == pytest.approx(dimmer, abs=0.02)


def test_a_frame_that_does_not_follow_is_left_alone():
    np.testing.assert_allclose(steadied([PLANE, PLANE + 0.5], [0, 5], [1, 1])[1], 0.5, atol=1e-5)
