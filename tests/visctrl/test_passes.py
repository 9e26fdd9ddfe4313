import cv2
import numpy as np
import OpenImageIO as oiio
import pytest

from editors.errors import VisCtrlError
from editors.light.linear import to_linear, to_srgb
from editors.pixels.filters import blur, shrink
from scenes.media.pictures import read_picture, write_png
from tests.multiview.rendered import mottle, render, write_masks
from visctrl import edit_image, edit_video

CORNERS = [65, 100, 115, 95, 112, 145, 68, 140]


def read(path):
    return oiio.ImageBuf(str(path)).get_pixels(oiio.FLOAT)


def passes_of(folder, name, subject=0):
    kinds = "matte", "paint", "shading", "gloss", "stmap"
    return [read(folder / f"subject-{subject}" / kind / f"{name}.exr") for kind in kinds]


def recombined(source, matte, paint, shading, gloss, _):
    return source + matte * (to_srgb(paint * shading + gloss) - source)


def warped(picture, stmap):
    height, width = picture.shape[:2]
    x, y = stmap[..., 0] * width - 0.5, (1 - stmap[..., 1]) * height - 0.5
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@pytest.mark.parametrize("look", ["decal", "colour", "tile", "keyframe"])
def test_passes_recombine_and_the_stmap_lands_where_the_paint_does(tmp_path, look):
    clip = render(7, speed=4)
    picture = blur(np.dstack([mottle((96, 96), seed, (0.5, 0.5, 0.5))[..., 0] for seed in range(3)]), 2)
    write_png(tmp_path / "picture.png", picture)
    write_png(tmp_path / "all.png", np.ones((96, 96), bool))
    key = np.where(clip.masks[0][..., None], cv2.resize(picture, (480, 240)), clip.frames[0] / np.float32(255))
    write_png(tmp_path / "key.png", key)
    mask = {"mask": write_masks(tmp_path / "masks", clip.masks)}
    settings = {
        "decal": {"decal": tmp_path / "picture.png", "corners": CORNERS, "strength": 0.8},
        "colour": {"colour": "#2050c0"} | mask,
        "tile": {"reference": tmp_path / "picture.png", "reference_mask": tmp_path / "all.png", "transfer": "tile"}
        | mask,
        "keyframe": {"keyframe": [(0, tmp_path / "key.png")]} | mask,
    }[look]
    edit_video(clip.frames, tmp_path / "out", preset="light", save_passes=tmp_path / "passes", **settings)
    for index in (0, 3, 6):
        matte, paint, shading, gloss, stmap = passes = passes_of(tmp_path / "passes", f"{index:05d}")
        output = read_picture(tmp_path / f"out/{index:05d}.png")[0]
        assert np.abs(recombined(clip.frames[index] / np.float32(255), *passes) - output).max() < 1 / 255
        inner = shrink(matte[..., 0] > 0.75, 5)
        assert inner.sum() > 1000 and stmap[inner, 2].mean() > 0.95
        if look == "keyframe":
            assert (shading == 1).all() and not gloss.any()
        else:
            assert shading[inner].std() > 0.01
        if look == "colour":
            assert np.abs(to_srgb(paint)[inner] - np.array([0x20, 0x50, 0xC0]) / 255).max() < 0.01
            strays = np.linalg.norm((warped(clip.hide[0], stmap) - clip.hide[index]) * clip.radii, axis=-1)
            assert np.quantile(strays[inner], 0.9) < 1.5
            continue
        shown = {"decal": picture, "keyframe": key}.get(look)
        shown = read(tmp_path / "passes/subject-0/tile.exr") if shown is None else to_linear(shown)
        assert np.corrcoef(warped(shown, stmap)[inner].ravel(), paint[inner].ravel())[0, 1] > 0.95


def test_each_subject_of_a_photo_has_its_passes_under_the_rules_for_outputs(tmp_path):
    write_png(tmp_path / "photo.png", frame := render(1).frames[0])
    write_png(tmp_path / "decal.png", mottle((32, 32), 0, (0.2, 0.3, 0.8)))
    subjects = [{"corners": CORNERS}, {"corners": [each + 20 for each in CORNERS], "exposure": -1}]

    def edit(output, passes, **options):
        look = {"decal": tmp_path / "decal.png", "subjects": subjects}
        edit_image(tmp_path / "photo.png", tmp_path / output, save_passes=tmp_path / passes, **look, **options)

    edit("out.png", "passes")
    picture = frame / np.float32(255)
    for subject in (0, 1):
        picture = recombined(picture, *passes_of(tmp_path / "passes", "photo", subject))
    assert np.abs(picture - read_picture(tmp_path / "out.png")[0]).max() < 1 / 255
    with pytest.raises(VisCtrlError, match="overwrite"):
        edit("other.png", "passes")
    with pytest.raises(VisCtrlError):
        edit("other.png", ".", overwrite=True)
    assert not (tmp_path / "other.png").exists()
    edit("other.png", "passes", overwrite=True)
