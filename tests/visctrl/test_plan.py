"""A job's inputs and outputs are checked against each other, and no refusal changes a file."""

import json
import shutil
from pathlib import Path

import pytest

from tests.miniature import MODEL
from tests.scenes.media.folders import snapshot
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
