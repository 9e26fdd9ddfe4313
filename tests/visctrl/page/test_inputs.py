import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.errors import VisCtrlError
from visctrl.page.inputs.draft import Draft, Mark, Opening, hint_of, places
from visctrl.page.inputs.presets import Presets
from visctrl.page.inputs.recipe import Recipe
from visctrl.page.inputs.sources import Source
from visctrl.page.inputs.uploads import Uploads
from visctrl.page.showing.wording import Wording

HOW = Opening(id="0123456789abcdef")
SHARES = st.floats(0, 1)


def test_photos_and_clips_open_without_the_scene_extra_and_a_splat_file_asks_for_it(drawn, monkeypatch):
    monkeypatch.setitem(sys.modules, "nerfstudio", None)
    kinds = [Source.open(drawn / name, HOW).kind for name in ("photo.png", "clip.mp4", "masks")]
    assert kinds == ["image", "video", "video"]
    (drawn / "splats.ply").write_text("ply")
    with pytest.raises(VisCtrlError, match=r'pip install "\.\[scene\]"'):
        Source.open(drawn / "splats.ply", HOW)


def test_a_dial_counts_when_it_differs_from_the_preset_and_has_a_use(drawn):
    (drawn / "mine.yaml").write_text("preset: light\nstrength: 0.5\n")
    draft = Draft(
        preset="mine.yaml", look="colour", colour="navy", dials={"strength": 1, "feather": 1, "grow": 5, "angle": 30}
    )
    recipe = Recipe(draft, Presets({"preset": "mine.yaml"}), Uploads(drawn))
    choice = recipe.choice(Source.open(drawn / "photo.png", HOW))
    recipe.check(choice)
    assert recipe.in_words(choice) == ["navy", "most prominent subject", "strength 1"]


@given(st.integers(1, 9000), st.integers(1, 9000), SHARES, SHARES, SHARES, SHARES)
def test_marks_land_in_the_picture_and_a_box_holds_both_its_ends(width, height, x0, y0, x1, y1):
    marks = [Mark(kind="box", x=x0, y=y0), Mark(kind="box", x=x1, y=y1)]
    left, top, right, bottom = hint_of(marks, (width, height))["box"]
    for mark, (x, y) in zip(marks, places(marks, "box", (width, height)), strict=True):
        assert 0 <= left <= x < right <= width and 0 <= top <= y < bottom <= height
        assert x <= mark.x * width <= x + 1 and y <= mark.y * height <= y + 1


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Try other words, another --at, or --box.", "Try other words, another frame, or a click."),
        ("No '--box' was found. Give --reference PHOTO.", "No '--box' was found. Give a reference."),
        (f"Can't read {Path('/work/0123456789abcdef/a--b.jpg')}.", "Can't read a--b.jpg."),
        ("--transfer wrap needs a can.", "Transfer wrap needs a can."),
        ("Use --device cpu.", "Use --device cpu.\nOptions go after 'visctrl ui' when you start the page."),
    ],
)
def test_messages_name_controls_and_files_and_not_flags_and_paths(theirs, ours):
    assert Wording(Path("/work")).reworded(theirs) == ours
