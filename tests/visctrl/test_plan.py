"""A job's inputs and outputs are checked against each other, and no refusal changes a file."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from multiview.pictures.layers import ViewEdit
from scenes.media.spaces import named_space
from tests.miniature import MODEL
from tests.scenes.media.folders import snapshot
from tests.scenes.synthetic import QUICK_DIFFUSION
from tests.visctrl.stand_ins import FRAMES
from visctrl import Settings, VisCtrlError, edit_image, edit_scene, edit_video
from visctrl.generate import generate

WORDS = {"prompt": "a red circle", "edit_prompt": "a blue circle", "victoria": {"steps": 2}, "model": str(MODEL)}
SOURCES = {edit_image: "photo.png", edit_video: "clip.mp4", edit_scene: "capture/transforms.json"}


@pytest.fixture
def folder(drawn):
    for name in ("plates", "net", "photos"):
        shutil.copytree("masks", name)
    for name, text in {"notes": "mine", "own.yaml": "seed: 1", "who.yaml": "- {mask: mask.png}", "sam.pth": ""}.items():
        Path(name).write_text(text)
    Path("photos/a.png").write_bytes(Path("photo.png").read_bytes())
    frames = [
        {"file_path": f"../{path}", "transform_matrix": [[1, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}
        for x, path in enumerate(Path("photos").iterdir())
    ]
    Path("capture").mkdir()
    Path("capture/transforms.json").write_text(json.dumps({"fl_x": 100, "frames": frames}))
    return drawn


@pytest.mark.parametrize(
    ("edit", "output", "options", "message"),
    [
        (edit_scene, "plates", {}, "no record"),
        (edit_scene, "out", {"save_masks": "plates"}, "no record"),
        (edit_scene, "out", {"report": "photos/a.png"}, "overwrite the input"),
        (edit_scene, "out", {"save_masks": "out/dataset/images"}, "overlap"),
        (edit_scene, "out", {"report": "out/splats.ply"}, "overlap"),
        (edit_scene, "v/out", {"save_masks": "v"}, "overlap"),
        (edit_scene, "out", {"splats": "mask.png", "report": "mask.png"}, "overwrite the input"),
        (edit_scene, "out", {"colour_space": "ACEScg"}, "photos and clips"),
        (edit_video, "plates", {}, "no record"),
        (edit_video, "out", {"save_masks": "plates"}, "no record"),
        (edit_video, "out", {"save_layer": "plates"}, "no record"),
        (edit_video, "plates/%05d.png", {}, "no record"),
        (edit_video, "v/%05d.png", {"save_masks": "v"}, "overlap"),
        (edit_video, "v/%05d.png", {"save_layer": "v/#####.png"}, "Two outputs"),
        (edit_video, "out", {"report": "out/00000.png"}, "overlap"),
        (edit_video, "notes", {}, "is a file"),
        (edit_video, "out.xyz", {}, r"out\.xyz"),
        (edit_image, "out.xyz", {}, r"out\.xyz"),
        (edit_image, "out.png", {"save_attention": "plates"}, "no record"),
        (edit_image, "v/o.png", {"save_attention": "v"}, "overlap"),
        (edit_image, "out.png", {"report": "out.png/report.json"}, "overlap"),
        (edit_image, "out.png", {"report": "plates"}, "is a folder"),
        (edit_image, "out.png", {"model": "net", "save_attention": "net"}, "overwrite the input"),
        (edit_image, "net/00000.png", {"model": "net"}, "overwrite the input"),
        (edit_image, "net/00000.png", {"tracking": {"detector": "net"}}, "overwrite the input"),
        (edit_image, "net/00000.png", {"start_from": "net"}, "overwrite the input"),
        (edit_image, "out.png", {"sam": "sam.pth", "report": "sam.pth"}, "overwrite the input"),
        (edit_image, "out.png", {"preset": "own.yaml", "report": "own.yaml"}, "overwrite the input"),
        (edit_image, "out.png", {"subjects": "who.yaml", "report": "who.yaml"}, "overwrite the input"),
        (edit_image, "mask.png", {"subjects": "who.yaml"}, "overwrite the input"),
    ],
)
def test_it_is_refused_before_any_work(folder, monkeypatch, edit, output, options, message):
    monkeypatch.setattr("visctrl.jobs.plan.Plan.require_models", lambda *_: pytest.fail("the job began"))
    before = snapshot(folder)
    with pytest.raises(VisCtrlError, match=message):
        edit(SOURCES[edit], output, reference="cut-out.png", overwrite=True, **options)
    assert snapshot(folder) == before


def test_generate_keeps_a_users_folder_and_replaces_its_own_with_all_that_it_put_there(folder):
    with pytest.raises(VisCtrlError, match="no record"):
        generate("plates", Settings(**WORDS), overwrite=True)
    for _ in range(2):
        generate("out", Settings(**WORDS), save_attention="out/figures", overwrite=True)
    assert Path("out/edited.png").is_file() and list(Path("out/figures").glob("*.png"))


def test_a_folder_may_hold_the_report_and_be_named_like_the_preset(folder):
    look = {"preset": "light", "mask": "masks", "keyframe": [(0, "photo.png")]}
    for seed in range(2):
        edit_video("clip.mp4", "light", report="light/report.json", seed=seed, overwrite=True, **look)
    assert json.loads(Path("light/report.json").read_text())["settings"]["seed"] == 1


def test_a_scene_is_replaced_with_its_masks_and_report_until_a_mask_is_fixed(small_scene, tmp_path, monkeypatch):
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 2)
    (capture, splats, _), out = small_scene, tmp_path / "out"
    look = {"mask": capture / "masks", "reference": capture / "reference.png", "strength": 0, **QUICK_DIFFUSION}
    inside = {"save_masks": out / "masks", "report": out / "report.json"}
    edit = partial(edit_scene, capture, out, splats=splats, iterations=1, overwrite=True, **look, **inside)
    for _ in range(2):
        edit()
    (out / "masks/000.png").write_bytes(b"fixed by hand")
    with pytest.raises(VisCtrlError, match=r"masks.000\.png"):
        edit()


def test_a_sequence_is_read_in_its_named_space_and_replaces_only_its_own_frames(folder, monkeypatch):
    spaces = []

    def untouched(views, *_):
        spaces.append(views.colour_space)
        return (ViewEdit(None, np.zeros(views.size(0)[::-1], bool)) for _ in range(len(views)))

    monkeypatch.setattr("multiview.pipeline.edit_views", untouched)
    look = {"preset": "light", "mask": "masks", "colour_space": "ACEScg", "overwrite": True}
    edit_video("plates/%05d.png", "plates/edit.%04d.exr", **look)
    assert len(list(Path("plates").glob("edit.*.exr"))) == FRAMES
    Path(f"plates/{FRAMES - 1:05d}.png").unlink()
    edit_video("plates/%05d.png", "plates/edit.%04d.exr", **look)
    assert len(list(Path("plates").glob("edit.*.exr"))) == len(list(Path("plates").glob("*.png"))) == FRAMES - 1
    edit_image("plates/edit.0000.exr", "one.exr", **look)
    assert spaces == [named_space("ACEScg")] * 3
