"""`generate`, `sweep` and `--save-attention`, on the miniature."""

import numpy as np
import pytest
from PIL import Image

from editors.errors import VisCtrlError
from multiview.settings import Settings
from scenes.media.pictures import read_picture, write_png
from tests.miniature import MODEL
from tests.miniature.drawing import GREY, Shape, draw
from tests.miniature.measuring import colour_name, mask_of
from visctrl import edit_image
from visctrl.generate import generate
from visctrl.sweep import sweep

SOURCE, REFERENCE = Shape("circle", "red"), Shape("square", "blue")
ON_MINIATURE = {"model": str(MODEL), "device": "cpu", "precision": "float32"}
WORDS = {"prompt": "a red circle", "edit_prompt": "a green circle", "victoria": {"steps": 10, "guidance": 3}}


@pytest.fixture
def photo(tmp_path):
    """A photo's path, and the settings that edit it."""
    for name, shape in (("source", SOURCE), ("reference", REFERENCE)):
        write_png(tmp_path / f"{name}.png", draw([shape], GREY))
        write_png(tmp_path / f"{name}-mask.png", mask_of(shape))
    look = {"reference": tmp_path / "reference.png", "reference_mask": tmp_path / "reference-mask.png"}
    return tmp_path / "source.png", Settings(mask=tmp_path / "source-mask.png", **look, **ON_MINIATURE)


def test_generate_writes_a_picture_and_its_edit(tmp_path):
    generate(tmp_path / "out", Settings(**WORDS, **ON_MINIATURE))
    source, edited = (read_picture(tmp_path / "out" / name)[0] for name in ("source.png", "edited.png"))
    subject = np.ptp(source, axis=2) > 0.4
    assert (colour_name(source, subject), colour_name(edited, subject)) == ("red", "green")
    with pytest.raises(VisCtrlError, match="--overwrite"):
        generate(tmp_path / "out", Settings(**WORDS, **ON_MINIATURE))


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"prompt": ""}, "two prompts"), ({"preset": "light"}, "victoria"), ({"prompt": "a green circle"}, "same")],
)
def test_generate_refuses_what_it_cannot_do_and_leaves_nothing(tmp_path, changes, message):
    with pytest.raises(VisCtrlError, match=message):
        generate(tmp_path / "out", Settings(**WORDS | changes, **ON_MINIATURE))
    assert not (tmp_path / "out").exists()


def test_sweep_goes_from_the_reference_in_one_corner_to_the_source_in_the_other(tmp_path, photo):
    # AdaIN moves the colour from any layer.
    sweep(photo[0], tmp_path / "grid.png", photo[1].replace(visctrl={"passes": 2, "steps": 5, "adain": False}))
    grid = read_picture(tmp_path / "grid.png")[0]
    rows = [np.array_split(row, 4, 1) for row in np.array_split(grid, 5)]
    middle = mask_of(Shape(radius=0.1), *rows[0][0].shape[:2])
    corners = rows[0][0], rows[0][1], rows[1][0], rows[-1][-1]
    assert [colour_name(tile, middle) for tile in corners] == ["red", "blue", "blue", "red"]


def test_sweep_refuses_other_editors_and_formats(tmp_path, photo):
    with pytest.raises(VisCtrlError, match="--preset visctrl"):
        sweep(photo[0], tmp_path / "grid.png", Settings(preset="light"))
    with pytest.raises(VisCtrlError, match=r"ends in \.png"):
        sweep(photo[0], tmp_path / "grid.mp4", photo[1])


@pytest.mark.parametrize("by_text", [False, True])
def test_save_attention_writes_the_papers_figures(tmp_path, photo, by_text):
    settings = Settings(**WORDS, **ON_MINIATURE) if by_text else photo[1].replace(prompt="a red circle")
    edit_image(photo[0], tmp_path / "edited.png", settings, save_attention=tmp_path / "inside")
    shapes = {path.stem: Image.open(path).size for path in (tmp_path / "inside").glob("[!.]*")}
    assert shapes.keys() == {"passes", "cross_attention", "self_attention", *(["mask"] if by_text else [])}
    assert shapes["passes"][0] == 256 * (2 if by_text else 1 + settings.visctrl.passes)
