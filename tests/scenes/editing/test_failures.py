import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from editors.errors import VisCtrlError
from multiview.running.run import Progress
from multiview.running.store import digest
from scenes.capture.formats import read_cameras
from scenes.media.pictures import list_pictures, write_png
from scenes.plugin.space import standard_space
from scenes.splats.camera import Similarity
from scenes.splats.files import SplatFile, read_splats
from scenes.splats.render import lift
from tests.scenes import synthetic


class Stages(Progress):
    def __init__(self, failing=None):
        self.first_steps, self.said, self.failing = {}, [], failing

    def advance(self, stage, done, total):
        self.first_steps.setdefault(stage, done)
        if stage == self.failing:
            raise VisCtrlError("It broke.")

    def say(self, message):
        self.said.append(message)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": None, "box": (0, 0, 500, 500)}, "outside"),
        ({"at": "nothing.png"}, "No view is named"),
        ({"reference": "gone.png"}, "does not exist"),
        ({"model": "./no-such-folder"}, "--preset light"),
        ({"iterations": 0}, "--iterations"),
        ({"downscale": 0}, "--downscale"),
        ({"splats": "gone.ply"}, "does not exist"),
    ],
)
def test_mistakes_are_named_before_training(edit, tmp_path, options, message):
    with pytest.raises(VisCtrlError, match=message):
        edit(progress=Stages(failing="train"), **{"splats": None} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["capture"]


@pytest.mark.parametrize(
    ("mask", "invert", "message"),
    [("masks", False, "are empty"), ("masks", True, "in no view"), ("masks/000.png", False, "No subject")],
)
def test_a_subject_seen_in_no_view_is_named_before_training(edit, capture, mask, invert, message):
    for path in list_pictures(capture / "masks"):
        write_png(path, np.full(synthetic.SIZE[::-1], invert))
    with pytest.raises(VisCtrlError, match=message):
        edit(splats=None, mask=capture / mask, invert=invert, progress=Stages(failing="train"))


def test_inputs_are_never_replaced(edit, capture, tmp_path):
    edit(strength=0)
    for output, splats in ((capture, capture / "splats.ply"), (tmp_path / "out", tmp_path / "out/splats.ply")):
        with pytest.raises(VisCtrlError, match="would overwrite the input"):
            edit(output=output, splats=splats, overwrite=True)
    with pytest.raises(VisCtrlError, match="would overwrite the input"):
        edit(capture / "transforms.json", capture / "images", overwrite=True)


def test_splats_must_line_up_and_nerfstudios_export_does(edit, capture, tmp_path):
    true = read_splats(capture / "splats.ply").splats()
    SplatFile.of(true.moved(Similarity(offset=np.array([0.6, 0, 0])))).write(tmp_path / "shifted.ply")
    with pytest.raises(VisCtrlError, match="don't line up"):
        edit(splats=tmp_path / "shifted.ply")
    space = standard_space(read_cameras(capture / "transforms.json").cameras)
    SplatFile.of(true.moved(space)).write(tmp_path / "exported.ply")
    edit(splats=tmp_path / "exported.ply")
    picture = synthetic.view_of(tmp_path / "out/splats.ply", synthetic.NEW_VIEWS[0].moved(space))
    assert synthetic.is_blue(picture[synthetic.subject_share(synthetic.NEW_VIEWS[0]) > 0.9]).mean() > 0.95


class _MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_in_a_run_is_executed(edit, tmp_path):
    edit(strength=0)
    run, marker = tmp_path / "out/run", tmp_path / "executed"
    (run / "config.yml").write_text(f"!!python/object/apply:os.mkdir ['{marker}']")
    edit(output=tmp_path / "second", splats=run / "config.yml", strength=0)
    checkpoint = next(run.rglob("*.ckpt"))
    whole = checkpoint.read_bytes()
    faults = {
        "could run code": lambda: torch.save({"pipeline": _MakesAFolder(marker)}, checkpoint),
        "could run": lambda: checkpoint.write_bytes(pickle.dumps(_MakesAFolder(marker), protocol=2)),
        "no Gaussians": lambda: torch.save({"pipeline": {}}, checkpoint),
        "cut short": lambda: checkpoint.write_bytes(whole[:5000]),
        "no checkpoint": checkpoint.unlink,
    }
    for message, spoil in faults.items():
        spoil()
        with pytest.raises(VisCtrlError, match=message):
            edit(output=tmp_path / "third", splats=run)
    assert not marker.exists()


def test_a_trained_scene_is_kept_when_the_edit_fails(edit, tmp_path, monkeypatch):
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache"))
    failing, second = Stages(failing="retrain"), Stages()
    with pytest.raises(VisCtrlError, match="It broke"):
        edit(splats=None, progress=failing)
    assert "out.original.ply" in failing.said[-1]
    kept = (tmp_path / "out.original.ply").read_bytes()
    assert not (tmp_path / "out").exists()
    edit(splats=None, progress=second)
    assert "train" not in second.first_steps
    assert (tmp_path / "out/original.ply").read_bytes() == kept
    assert not (tmp_path / "out.original.ply").exists()


def test_a_failed_edit_leaves_a_users_own_file_beside_the_output_alone(edit, tmp_path, monkeypatch):
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache"))
    own, failing = tmp_path / "out.original.ply", Stages(failing="retrain")
    own.write_bytes(b"the user's own")
    with pytest.raises(VisCtrlError, match="It broke"):
        edit(splats=None, progress=failing, overwrite=True)
    assert own.read_bytes() == b"the user's own" and not any("is kept as" in line for line in failing.said)
    edit(splats=None, overwrite=True)
    assert own.read_bytes() == b"the user's own" and (tmp_path / "out/original.ply").is_file()


def test_retraining_resumes_although_sums_vary_as_they_do_on_a_gpu(edit, tmp_path, monkeypatch):
    def unordered_lift(*given):
        summed = lift(*given)
        return summed * (1 + 1e-6 * torch.from_numpy(generator.standard_normal(summed.shape, np.float32)))

    generator = np.random.default_rng(0)
    for module in ("lifting", "colours"):
        monkeypatch.setattr(f"scenes.editing.{module}.lift", unordered_lift)
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("scenes.plugin.training._LEAST_BETWEEN_SAVES", 4)
    edit(iterations=10)
    first = (tmp_path / "out/splats.ply").read_bytes()

    def spoil_and_rerun(*names):
        for name in names:
            [entry] = (tmp_path / "cache").rglob(f"refit-*/{name}.npz")
            entry.write_bytes(entry.read_bytes()[:5000] + bytes(4096) + entry.read_bytes()[9096:])
        edit(iterations=10, overwrite=True, progress=(stages := Stages()))
        assert (tmp_path / "out/splats.ply").read_bytes() == first
        return stages.first_steps["retrain"]

    assert spoil_and_rerun("splats") == 9
    assert spoil_and_rerun("splats", "state") == 0


def test_a_job_leaves_torchs_allowlist_and_logging_as_they_were(tmp_path):
    code = f"""
import logging, pathlib, sys, numpy, torch
before = logging.root.level, list(logging.root.handlers)
import scenes.editing.job
from scenes.plugin.runs import read_run, write_run
from scenes.splats.camera import Similarity
from tests.scenes.synthetic import SUBJECT
folder = pathlib.Path({str(tmp_path)!r})
write_run(folder, SUBJECT, Similarity())
state = torch.load(checkpoint := next(folder.rglob("*.ckpt")))
torch.save(state | {{"schedulers": numpy.float64(1)}}, checkpoint)
assert len(read_run(folder).splats) == len(SUBJECT)
assert numpy.dtype not in torch.serialization.get_safe_globals()
assert (logging.root.level, logging.root.handlers) == before
assert "pycolmap" not in sys.modules
import scenes.plugin.method
assert torch.load(checkpoint)["schedulers"] == 1
"""
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=True)


KILLED_JOB = """
import os, signal, sys
from pathlib import Path
from multiview.running.run import Progress
from scenes.plugin import training
from visctrl import edit_scene

class Fatal(Progress):
    def advance(self, stage, done, total):
        if (stage, done) == (sys.argv[2], int(sys.argv[3])):
            os.kill(os.getpid(), signal.SIGKILL)

training._LEAST_BETWEEN_SAVES = 15
folder = Path(sys.argv[1])
edit_scene(folder / "capture", folder / "out", progress=Fatal(), **{options})
"""


def test_a_killed_job_resumes_to_the_same_result(edit, capture, tmp_path, monkeypatch):
    monkeypatch.setattr("scenes.plugin.training._LEAST_BETWEEN_SAVES", 15)
    look = {"mask": str(capture / "masks"), "reference": str(capture / "reference.png"), **synthetic.QUICK_DIFFUSION}
    options = look | {"iterations": 120, "splats": None}
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "unbroken-cache"))
    edit(output=tmp_path / "unbroken", **options)

    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache"))
    script = KILLED_JOB.format(options=options)
    for death in (("train", "50"), ("retrain", "20")):
        killed = subprocess.run([sys.executable, "-c", script, tmp_path, *death], cwd=Path(__file__).parents[3])
        assert killed.returncode == -signal.SIGKILL
        assert not (tmp_path / "out").exists()
    stages = Stages()
    assert edit(progress=stages, **options)["unet_evaluations"] == 0
    assert "train" not in stages.first_steps
    assert stages.first_steps["retrain"] == 16
    for name in ("original.ply", "splats.ply", "dataset/images"):
        assert digest(tmp_path / "out" / name) == digest(tmp_path / "unbroken" / name)

    changed = Stages(failing="train")
    write_png(capture / "images/003.png", np.zeros((*synthetic.SIZE[::-1], 3), np.uint8))
    with pytest.raises(VisCtrlError, match="It broke"):
        edit(progress=changed, overwrite=True, **options)
    assert changed.first_steps["train"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splat_format": "ksplat"}, "Give one of ply, compressed-ply"),
        ({"look_at": (1, 2)}, "three finite numbers"),
        ({"look_at": (1, 2, float("nan"))}, "three finite numbers"),
        ({"distance": 0}, "more than 0"),
        ({"up": (0, 0, 0)}, "Give a direction"),
        ({"distance": 2}, "Only a splat file alone.*Drop --distance 2"),
        ({"look_at": (0, 0, 1), "preview": True}, "Drop --look-at 0 0 1"),
    ],
)
def test_a_wrong_aim_or_format_is_named(edit, tmp_path, options, message):
    with pytest.raises(VisCtrlError, match=message):
        edit(**options)
    assert not list(tmp_path.glob("*out*"))
