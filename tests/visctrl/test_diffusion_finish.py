"""A diffusion editor's picture is matted and carried as paint is, but it brings its own light."""

from pathlib import Path

import numpy as np
import pytest

from editors.pixels.filters import blur, shrink
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import write_png
from tests.miniature import MODEL
from tests.miniature.drawing import COLOURS, GREY, Shape, draw
from tests.visctrl.stand_ins import FRAMES, HEIGHT, WIDTH, circle, mask_of
from visctrl import edit_image, edit_video

LOOK = {"model": str(MODEL), "precision": "float32", "reference": "blue.png", "visctrl": {"passes": 1}}


@pytest.fixture(autouse=True)
def _plain_reference(drawn):
    blue = Shape(colour="blue")
    write_png(Path("blue.png"), np.dstack([draw([blue]), blue.cover()]))


def test_the_result_follows_each_frames_light_and_is_not_shaded_twice():
    levels, across = np.linspace(1, 0.7, FRAMES), np.linspace(1, 0.5, WIDTH)[:, None]
    Path("frames").mkdir()
    for index, level in enumerate(levels):
        write_png(Path(f"frames/{index:05d}.png"), level * across * draw([circle(index)], GREY, HEIGHT, WIDTH))
    edit_video("frames", "out", mask="masks", **LOOK)
    edit_image("frames/00000.png", "alone.png", mask="mask.png", **LOOK)
    blues = [each[shrink(mask_of(circle(index)), 4)][:, 2] for index, each in enumerate(open_clip("out"))]
    alone = open_photo(Path("alone.png")).frame(0)[shrink(mask_of(circle()), 4)][:, 2]
    assert np.abs(blues[0].astype(int) - alone).mean() < 2
    reds = [each[shrink(mask_of(circle(index)), 4)][:, 0] for index, each in enumerate(open_clip("frames"))]
    ours, theirs = (np.array([each.mean() for each in frames]) for frames in (blues, reds))
    np.testing.assert_allclose(ours / ours[0], theirs / theirs[0], atol=0.06)


def test_a_blurred_outline_keeps_its_softness_and_none_of_the_old_colour():
    cover = blur(circle().cover(HEIGHT, WIDTH).astype(np.float32), 2.5)[..., None]
    write_png(Path("soft.png"), GREY + cover * np.subtract(COLOURS["red"], GREY))
    edit_image("soft.png", "out.png", mask="mask.png", **LOOK)
    result = open_photo(Path("out.png")).frame(0) / 255
    wanted = GREY + cover * (np.median(result[shrink(mask_of(circle()), 4)], 0) - GREY)
    fringe = (cover[..., 0] > 0.1) & (cover[..., 0] < 0.9)
    assert np.abs(result - wanted)[fringe].mean() < 0.04
    assert (result[..., 0] - result[..., 2])[fringe].max() < 0.03
