"""What is taken from a reference, and what a click keeps, with the real models."""

import numpy as np
import pytest

from editors.pixels.filters import overlap
from multiview.editing.looks import load_look
from multiview.pictures.layers import to_frame
from multiview.running.run import Run
from multiview.settings import Settings
from multiview.subjects.selection import part
from multiview.subjects.taking import unaided
from scenes.media.pictures import MediaFiles, read_mask, read_picture, write_png
from tests.miniature.drawing import GREY, Shape, draw

CLASP = 251, 290


def new_run(**values):
    return Run(Settings(**values), MediaFiles())


def photo(data, name):
    return read_picture(data / "wide/photos" / f"{name}.jpg")[0], read_mask(data / "wide/masks" / f"{name}.png")


def taken(path, **values):
    run = new_run(reference=path, **values)
    return load_look(run.settings, run).references[0]


def checks():
    y, x = np.mgrid[:160, :240] // 12 % 2
    return np.float32([[0.7, 0.1, 0.1], [0.4, 0.2, 0.1], [0.1, 0.3, 0.2]])[x + y]


@pytest.mark.parametrize(
    "picture", [checks(), np.full((90, 60, 3), (0, 0.3, 0.8), np.float32)], ids=["checks", "plain"]
)
def test_a_drawn_swatch_is_taken_whole_even_if_pointed_at(tmp_path, picture):
    write_png(tmp_path / "swatch.png", picture)
    for values in {}, {"reference_point": (30, 30)}:
        reference = taken(tmp_path / "swatch.png", **values)
        assert reference.mask.all() and reference.picture.shape == picture.shape


@pytest.mark.parametrize("pattern", ["", "striped"])
@pytest.mark.parametrize(("kind", "radius"), [("circle", 0.3), ("square", 0.15)])
def test_a_drawn_thing_on_a_plain_ground_is_no_swatch(kind, radius, pattern):
    shape = Shape(kind, "blue", pattern, radius=radius)
    found = unaided(draw([shape], GREY, 96, 160).astype(np.float32), new_run())
    assert overlap(found, shape.cover(96, 160) > 0.5) > 0.8


def test_a_point_or_a_box_chooses_between_things_and_a_box_inside_a_material_is_a_swatch(tmp_path):
    shapes = [Shape("circle", "red", x=0.4, radius=0.3), Shape("circle", "blue", x=1.2, radius=0.15)]
    write_png(tmp_path / "shop.png", np.vstack([draw(shapes, GREY, 160, 240), checks()]).astype(np.float32))
    for values in {"reference_point": (192, 80)}, {"reference_box": (164, 52, 220, 108)}:
        ball = taken(tmp_path / "shop.png", **values)
        assert ball.picture[ball.mask].mean(0).argmax() == 2 and 0.5 < ball.mask.mean() < 0.8
    swatch = taken(tmp_path / "shop.png", reference_box=(20, 170, 200, 300))
    assert swatch.mask.all() and np.array_equal(to_frame(swatch.picture), to_frame(checks()[10:140, 20:200]))


@pytest.mark.parametrize("name", ["poncho", "tiger", "duck_toy", "swatch_brick", "swatch_rug", "swatch_linen"])
def test_a_material_that_fills_the_photo_is_taken_but_not_the_ground_under_an_animal(data, name):
    picture, truth = photo(data, name)
    found = unaided(picture, new_run())
    assert overlap(found, truth) > 0.93 and found.all() == truth.all()


def test_leather_is_taken_without_its_clasp(data):
    found = unaided(photo(data, "purse")[0][224:358, 175:340], new_run())
    assert found.mean() > 0.8 and not found[CLASP[1] - 224, CLASP[0] - 175]


@pytest.mark.parametrize(
    ("name", "point", "least", "most"), [("purse", CLASP, 0.007, 0.03), ("jersey", (259, 215), 0.1, 0.25)]
)
def test_a_click_keeps_a_whole_clasp_or_print_and_no_more(data, name, point, least, most):
    picture, subject = photo(data, name)
    assert least < part(to_frame(picture), subject, point, new_run()).sum() / subject.sum() < most
