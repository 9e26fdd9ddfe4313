from pathlib import Path

import pytest

from tests.visctrl.painted_job import make_job
from visctrl import Settings, VisCtrlError
from visctrl.batch.jobs_file import read_jobs
from visctrl.batch.schedule import tasks_left
from visctrl.cli import parse

FORMAT_1_JOBS = """\
defaults:
  preset: light
  reference: look.png
  overwrite: yes
jobs:
  - image: painted.png
    output: out/photo.jpg
    save_masks: out/photo masks
    save-layer: out/layer.png
    report: out/photo.json
    at: painted.png
    box: [1, 2, 30, 40]
    point: [5, 6]
    exclude: [[7, 8], [9, 10]]
    subject: a square
    invert: no
    grow: 3
    feather: 2.5
    reference-mask: [masks/00000.png]
    strength: 0.5
    editor: patch
    sam: sam.pth
    device: cpu
    precision: float32
    seed: 7
    weigh-references: off
    tracking: {model: a/b, detector: c/d, features: e/f, select_size: 512, size: 256}
    patch: {scale: 2}
  - video: clip.mp4
    output: out/clip.mkv
    start: 0.1
    end: 1
    codec: ffv1
    mask: masks
    corrections: [{at: 3, mask: masks/00003.png}]
    keyframe: [[0, painted.png]]
    every_view: false
    key_views: {unseen: 0.2, longest_gap: 8}
  - video: masks
    output: out/frames
    fps: 12.5
    save-attention: out/figures
    preset: visctrl
    model: net
    prompt: a square
    reference_prompt: a tile
    edit_prompt: a blue square
    edit_words: [blue]
    start_from: masks
    visctrl: {steps: 4}
    victoria: {steps: 9}
    subjects: subjects.yaml
  - {scene: masks, output: out/scene, splats: splats.ply, iterations: 50, downscale: 2}
"""


def test_a_format_1_batch_file_with_every_key_opens(tmp_path, monkeypatch):
    folder = make_job(tmp_path, frames=4)
    (folder / "net").mkdir()
    files = {"jobs.yaml": FORMAT_1_JOBS, "subjects.yaml": "- {box: [0, 0, 9, 9]}", "sam.pth": "", "splats.ply": ""}
    for name, text in files.items():
        (folder / name).write_text(text)
    plans = read_jobs(folder / "jobs.yaml")
    photo, clip, frames, scene = plans.values()
    out = folder / "out"
    outputs = {"output": "photo.jpg", "save_masks": "photo masks", "save_layer": "layer.png", "report": "photo.json"}
    assert photo.options == {name: out / file for name, file in outputs.items()} | {"overwrite": True}
    assert photo.settings == Settings(
        preset="light",
        reference=folder / "look.png",
        reference_mask=folder / "masks/00000.png",
        sam=folder / "sam.pth",
        tracking={"model": "a/b", "detector": "c/d", "features": "e/f", "select_size": 512, "size": 256},
        **{"at": "painted.png", "box": (1, 2, 30, 40), "point": [(5, 6)], "exclude": [(7, 8), (9, 10)]},
        **{"subject": "a square", "grow": 3, "feather": 2.5, "strength": 0.5, "patch": {"scale": 2}},
        **{"device": "cpu", "precision": "float32", "seed": 7, "weigh_references": False},
    )
    assert clip.options == {"output": out / "clip.mkv", "start": 0.1, "end": 1, "codec": "ffv1", "overwrite": True}
    assert clip.settings.keyframe == ((0, folder / "painted.png"),) and clip.settings.key_views.longest_gap == 8
    assert clip.settings.corrections[0].mask == folder / "masks/00003.png"
    assert (frames.options["fps"], frames.path("save_attention")) == (12.5, out / "figures")
    assert (frames.settings.model, frames.settings.start_from) == (str(folder / "net"), folder / "masks")
    assert (frames.settings.visctrl.steps, frames.settings.victoria.steps) == (4, 9)
    assert [(each.box, each.edit_words) for each in frames.settings.all_subjects()] == [((0, 0, 9, 9), ("blue",))]
    assert [scene.options[name] for name in ("splats", "iterations", "downscale")] == [folder / "splats.ply", 50, 2]
    monkeypatch.setattr("visctrl.jobs.plan.Plan.require_models", lambda *_: None)
    assert list(tasks_left(plans, folder / "jobs.yaml", redo=False)) == [1, 2, 3, 4]


def test_a_flag_and_a_batch_key_take_the_same_values(tmp_path):
    (tmp_path / "jobs.yaml").write_text("- {scene: in, output: out, downscale: 1.5}")
    command = parse(["scene", "in", "--output", "out", "--downscale", "1.5"])
    assert command.downscale == read_jobs(tmp_path / "jobs.yaml")[1].options["downscale"] == 1.5
    assert command.output == Path("out")


def test_a_scenes_aim_and_format_are_flags_and_batch_keys(tmp_path):
    keys = "look-at: [1, -2, 0.5], distance: 3, up: [0, -1, 0], splat_format: compressed-ply"
    (tmp_path / "jobs.yaml").write_text(f"- {{scene: in.sog, output: out, {keys}}}")
    flags = "--look-at 1 -2 0.5 --distance 3 --up 0 -1 0 --splat-format compressed-ply"
    wanted = {"look_at": (1, -2, 0.5), "distance": 3, "up": (0, -1, 0), "splat_format": "compressed-ply"}
    assert vars(parse(["scene", "in.sog", "--output", "out", *flags.split()])).items() >= wanted.items()
    assert read_jobs(tmp_path / "jobs.yaml")[1].options.items() >= wanted.items()
    (tmp_path / "jobs.yaml").write_text("- {scene: in.sog, output: out, splat_format: ksplat}")
    with pytest.raises(VisCtrlError, match=r"job 1.*sog"):
        read_jobs(tmp_path / "jobs.yaml")
