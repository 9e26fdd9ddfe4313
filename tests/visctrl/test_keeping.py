"""Kept parts and the preview, from the front door. The subject is a red circle with a yellow badge."""

from pathlib import Path

import numpy as np
import pytest

from editors.pixels.filters import shrink
from multiview.pictures.layers import to_frame
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import write_png
from tests.miniature import MODEL
from tests.miniature.drawing import GREY, Shape, draw
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, centre_of, circle, is_blue, mask_of
from visctrl import VisCtrlError, edit_image, edit_video
from visctrl.cli import run

BLUE = {"colour": "blue", "patch": {"keep_parts": False}, "tracking": {"select_size": 384, "size": 256}}
DIFFUSION = {"model": str(MODEL), "reference": "cut-out.png", "visctrl": {"passes": 1, "steps": 5}}


def badge(index=0):
    return Shape("square", "yellow", x=circle(index).x, radius=0.09)


def frame(index=0):
    return to_frame(draw([circle(index), badge(index), SQUARE], GREY, HEIGHT, WIDTH))


def is_kept(result, shape, index=0, rim=0):
    inside = shrink(mask_of(shape), rim) if rim else mask_of(shape)
    return np.array_equal(result[inside], frame(index)[inside])


@pytest.fixture(autouse=True)
def _badged(drawn):
    for folder in "frames", "kept":
        Path(folder).mkdir()
    for index in range(FRAMES):
        write_png(Path(f"frames/shot{index}.png"), frame(index))
        write_png(Path(f"kept/shot{index}.png"), mask_of(badge(index)) & (index != 3))


@pytest.mark.parametrize("look", [BLUE, DIFFUSION], ids=["colour", "diffusion"])
@pytest.mark.parametrize("keep", [{"keep": centre_of(badge())}, {"keep_mask": "kept/shot0.png"}], ids=["click", "mask"])
def test_a_part_of_a_photo_comes_back_exactly_with_any_editor(look, keep):
    edit_image("frames/shot0.png", "out.png", mask="mask.png", **look, **keep)
    result = open_photo(Path("out.png")).frame(0)
    assert is_kept(result, badge(), rim="keep" in keep)
    assert (result != frame()).any(-1)[mask_of(circle())].mean() > 0.7


def test_a_click_in_a_named_frame_of_a_part_of_a_clip_is_followed():
    edit_video("frames", "out", mask="masks", fps=10, start=0.2, at="shot3", keep=centre_of(badge(3)), **BLUE)
    for index, result in enumerate(open_clip("out")):
        assert is_kept(result, badge(index), index, rim=1.5) and is_blue(result, circle(index)) == (index >= 2)


def test_masks_for_every_frame_may_be_empty():
    edit_video("frames", "out", mask="masks", fps=10, start=0.2, at=3, keep_mask="kept", **BLUE)
    kept = [is_kept(result, badge(index), index) for index, result in enumerate(open_clip("out"))]
    assert kept == [True, True, True, False, True, True]
    edit_video("frames", "none", mask="masks", keep_mask="kept/shot3.png", **BLUE)
    assert is_blue(open_clip("none").frame(1), badge(1))


def test_a_thing_in_inverted_surroundings_is_kept():
    edit_image("frames/shot0.png", "out.png", mask="mask.png", invert=True, keep=centre_of(SQUARE), **BLUE)
    result = open_photo(Path("out.png")).frame(0)
    assert is_kept(result, SQUARE, rim=1) and result[-1, -1, 2] > 2 * int(result[-1, -1, 0])


def test_a_preview_shows_what_is_kept_and_what_is_used_and_the_transfer_is_printed(capsys):
    line = "image frames/shot0.png --mask mask.png --reference cut-out.png --keep-mask kept/shot0.png --angle 30"
    assert run([*line.split(), "--patch.no-keep-parts", "--preset", "light", "--preview", "--output", "out.png"]) == 0
    assert "Transfer: tile." in "".join(capsys.readouterr())
    above, below = (np.hsplit(row[-HEIGHT:], 3) for row in np.vsplit(open_photo(Path("out.png")).frame(0), 2))
    assert above[0][HEIGHT // 2, WIDTH // 2 - 20 : WIDTH // 2 + 20].mean(0).argmax() == 2
    green = below[1][..., 1] > below[1][..., 0].astype(int) + 40
    assert green[shrink(mask_of(badge()), 2)].all() and green[mask_of(circle())].mean() < 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (BLUE | {"keep": (WIDTH, 5)}, "outside the 160x96 picture. Give --keep"),
        (BLUE | {"keep_mask": "gone.png"}, "given for --keep-mask"),
        (BLUE | {"keep_mask": "reference.png"}, "Make them match"),
        (BLUE | {"save_attention": "figures"}, "--colour uses none"),
        (DIFFUSION | {"reference_point": (100, 5)}, "outside the 96x96 reference cut-out.png"),
        (DIFFUSION | {"reference_box": (9, 9, 2, 20)}, "Give --reference-box as left"),
        (DIFFUSION | {"reference_box": (9, 9, 11, 11)}, "larger --reference-box"),
        ({"reference": "cut-out.png", "transfer": "tile", "model": "./absent"}, "no use for --transfer tile"),
        ({}, "Nothing says .* --colour"),
    ],
)
def test_a_mistake_names_its_option(options, message):
    with pytest.raises(VisCtrlError, match=message):
        edit_image("photo.png", "out.png", mask="mask.png", **options)
