"""Resuming. Commit 6df852b wrote `first_release/`: a run of ns-train with FLAGS, and its hashes of other flags."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import tyro
import yaml
from nerfstudio.scripts import train
from nerfstudio.utils.eval_utils import eval_setup

from multiview import settings
from scenes.plugin.checkpoints.record import is_same_edit, record_of
from scenes.plugin.datamanager import VisCtrlDataManager
from scenes.plugin.options import EditOptions, flags_of
from scenes.plugin.runs import read_run
from tests.miniature import MODEL
from tests.scenes.synthetic import is_blue

FIRST = Path(__file__).with_name("first_release")
RUN = Path("runs/capture/visctrl/first")
FLAGS = "--mask capture/masks --reference capture/reference.png --model miniature --precision float32"
FLAGS += " --visctrl-passes 1 --at 002"
HASHES = json.loads((FIRST / "digests.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIRST, tmp_path / "copy"))
    Path("miniature").symlink_to(MODEL)


def flags(typed):
    return flags_of(tyro.cli(EditOptions, args=typed.split()))


@pytest.mark.parametrize("typed", HASHES)
def test_the_first_releases_hashes_are_recognised(typed):
    assert is_same_edit(HASHES[typed], flags(typed))
    assert not is_same_edit(HASHES[typed], flags(f"{typed} --reference-prompt other"))
    assert not is_same_edit(HASHES[typed], flags(typed) | {"added_later": 1})


def test_a_record_outlasts_new_settings_and_defaults(monkeypatch):
    record = record_of(flags(FLAGS))

    class Later(settings.Settings):
        feather: float = 3.0
        added_later: int = 1

    monkeypatch.setattr("scenes.plugin.checkpoints.record.Settings", Later)
    assert record_of(flags(FLAGS))["meant"] != record["meant"]
    assert is_same_edit(record, flags(FLAGS))
    assert not is_same_edit(record, flags(f"{FLAGS} --seed 1"))


def test_a_record_goes_by_what_files_hold_and_not_by_wording():
    Path("mine.yaml").write_text("reference: capture/reference.png")
    typed = "--preset mine.yaml --mask capture/masks"
    record = record_of(flags(typed))
    Path("capture/masks/.DS_Store").write_text("icons")
    shutil.copytree("capture/masks", "moved")
    for same in (typed, f"{typed} --seed 0", "--preset mine.yaml --mask moved"):
        assert is_same_edit(record, flags(same))
    shutil.copy("moved/000.png", "moved/001.png")
    assert not is_same_edit(record, flags("--preset mine.yaml --mask moved"))
    shutil.copy("capture/images/000.png", "capture/reference.png")
    assert not is_same_edit(record, flags(typed))


def test_a_run_of_the_first_release_opens_with_its_edit():
    _, pipeline, _, step = eval_setup(RUN / "config.yml", test_mode="test")
    assert step == 23
    assert pipeline.model.num_points == len(read_run(RUN).splats) > 150
    assert is_blue(pipeline.datamanager.train_dataset.get_numpy_image(0)).sum() > 150


def test_a_resumed_run_is_edited_again_only_for_other_flags(monkeypatch):
    edits, edit = [], VisCtrlDataManager.edit
    monkeypatch.setattr(VisCtrlDataManager, "edit", lambda *given: edits.append(edit(*given)))

    def resumed(run, name, **changes):
        config = yaml.load((RUN / "config.yml").read_text(), yaml.Loader)
        config.load_dir, config.timestamp, config.max_num_iterations = run / "nerfstudio_models", name, 2
        config.output_dir = Path.cwd()
        vars(config.pipeline.datamanager).update(changes)
        train.main(config)
        return config.get_base_dir()

    def state(run):
        return torch.load(next(run.rglob("*.ckpt")))["pipeline"]["datamanager._extra_state"]

    assert is_same_edit(state(RUN)["edited_with"], flags(FLAGS))
    second = resumed(RUN, "second")
    assert not edits
    assert torch.equal(state(second)["layers"]["000.png"]["png"], state(RUN)["layers"]["000.png"]["png"])
    third = resumed(second, "third", at="2", seed=1)
    assert len(edits) == 1
    assert state(third)["edited_with"]["given"]["flags"]["seed"] == 1
    resumed(third, "fourth", at="2", seed=1)
    assert len(edits) == 1
