import subprocess

import av
import imageio_ffmpeg
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scenes.media.io import open_clip
from tests.visctrl.stand_ins import FRAMES
from visctrl.page.display import pixel_at, playable, shown


@given(st.integers(30, 2500), st.integers(30, 2500), st.floats(0.1, 0.9), st.floats(0.1, 0.9))
def test_a_click_on_a_dot_lands_on_the_pixel_that_it_marks(width, height, across, down):
    frame, pixel = np.zeros((height, width, 3), np.uint8), (int(across * width), int(down * height))
    rows, columns = np.nonzero(shown(frame, None, [("point", *pixel)])[..., 1])
    found = pixel_at(frame, [round(columns.mean()), round(rows.mean())])
    assert np.abs(np.subtract(found, pixel)).max() <= 1 + max(width, height) / 200


def test_only_a_film_that_browsers_refuse_gets_a_stand_in(drawn):
    assert playable(drawn / "clip.mp4") == drawn / "clip.mp4"
    subprocess.run(
        [imageio_ffmpeg.get_ffmpeg_exe(), "-i", "clip.mp4", "-pix_fmt", "yuv420p10le", "deep.mp4"], check=True
    )
    stand_in = playable(drawn / "deep.mp4")
    with av.open(stand_in) as film:
        assert film.streams.video[0].codec_context.pix_fmt == "yuv420p"
    assert len(open_clip(stand_in)) == FRAMES
