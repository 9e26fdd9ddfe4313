import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scenes.editing.outputs import _side_by_side
from scenes.splats.gaussians import Splats
from scenes.splats.render import photograph
from tests.scenes.raster.plain import random_scene


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(0, 3))
def test_a_frame_drawn_again_only_around_the_change_is_the_whole_render(seed, count):
    (before, camera), new = random_scene(80, (96, 64), seed), random_scene(3, (8, 8), seed + 1)[0][:count]
    after = Splats.joined([before[count:], new])
    frame = _side_by_side(camera, before, after, Splats.joined([before[:count], new]))
    assert np.abs(frame.astype(int) - np.hstack([photograph(each, camera, 1.0) for each in (before, after)])).max() <= 1
