import sys

import pytest

from editors.errors import VisCtrlError
from visctrl.page.session import Session, Source


def test_photos_and_clips_open_without_the_scene_extra_and_a_splat_file_asks_for_it(drawn, monkeypatch):
    monkeypatch.setitem(sys.modules, "nerfstudio", None)
    assert [Source.open(drawn / name).kind for name in ("photo.png", "clip.mp4", "masks")] == [
        "image",
        "video",
        "video",
    ]
    (drawn / "splats.ply").write_text("ply")
    with pytest.raises(VisCtrlError, match=r'pip install "\.\[scene\]"'):
        Source.open(drawn / "splats.ply")


def test_a_control_counts_when_it_differs_from_the_preset(drawn):
    (drawn / "mine.yaml").write_text("preset: light\nstrength: 0.5\n")
    form = {"preset": "mine.yaml", "strength": 1, "grow": 0, "feather": None, "invert": False}
    values = Session(drawn, {}).values(Source.open(drawn / "photo.png"), form)
    assert values == {"reference": [], "preset": "mine.yaml", "strength": 1}
