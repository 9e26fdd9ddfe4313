import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scenes.media.io import open_clip
from tests.miniature import MODEL
from tests.visctrl.evaluation.offline import no_downloads  # noqa: F401
from tests.visctrl.stand_ins import FRAMES, circle, is_blue
from visctrl.cli import run

LIGHT = ["--preset", "light", "--reference", "cut-out.png"]
VIDEO = ["video", "clip.mp4", *LIGHT, "--mask", "masks", "--output", "out.mp4"]


def test_awkward_paths_are_only_paths(drawn, capsys):
    source, reference, output = '-it\'s a "clip": é.mp4', "-[red] :smile:.png", "-out: [bold] à %d.mp4"
    shutil.move("clip.mp4", source)
    shutil.move("cut-out.png", reference)
    words = ["--preset", "light", "--mask", "masks", f"--reference={reference}", f"--output={output}"]
    assert run(["video", *words, "--", source]) == 0
    assert is_blue(open_clip(output).frame(FRAMES - 1), circle(FRAMES - 1))
    assert output in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause", "fix"),
    [
        (["image", "absent.png", *LIGHT], "absent.png", "path"),
        (["image", "photo.png", "--preset", "light", "--reference", "absent.png"], "absent.png", "--reference"),
        (["image", "photo.png", *LIGHT, "--box", "0", "0", "999", "50"], "outside the 160x96", "--box"),
        (["image", "photo.png", *LIGHT, "--strength", "2"], "'strength'", "less than or equal to 1"),
        (["image", "photo.png", "--preset", "lite"], "no preset 'lite'", "light"),
        (["image", "photo.png", "--preset", "light"], "Nothing says", "--reference"),
        (["video", "photo.png", *LIGHT], "is a picture", "visctrl image"),
        (
            ["image", "photo.png", "--reference", "cut-out.png", "--mask", "mask.png", "--model", "./absent"],
            "'./absent'",
            "--preset light",
        ),
    ],
)
def test_a_mistake_is_one_line_with_its_cause_and_fix(drawn, capsys, words, cause, fix):
    assert run([*words, "--output", "out.png"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and fix in line and "bug" not in line
    assert not list(drawn.glob("*out.png*")) or list(drawn.glob("*out.png*")) == [drawn / "cut-out.png"]


def test_a_misspelt_flag_gets_a_suggestion(capsys):
    with pytest.raises(SystemExit) as stop:
        run(["image", "a.png", "--output", "b.png", "--strenght", "1"])
    assert stop.value.code == 2 and "--strength" in capsys.readouterr().err


def test_a_full_cache_disk_is_named_and_leaves_no_output(drawn, capsys, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "/cache/entry.npz")

    monkeypatch.setenv("VISCTRL_CACHE", str(drawn / "cache"))
    monkeypatch.setattr("multiview.running.store.Shelf.put", full)
    assert run(VIDEO) == 1
    assert "The disk is full" in capsys.readouterr().err
    assert not list(drawn.glob("*out.mp4*"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_job_says_so_and_leaves_nothing(drawn, ending):
    # The program as it is, but for an edit that announces itself and then waits.
    program = (
        "import time, multiview.pipeline as p, visctrl.cli as c;"
        "p.edit_views = lambda *_: print('editing', flush=True) or time.sleep(600); c.main()"
    )
    before = set(drawn.iterdir())
    with subprocess.Popen(
        [sys.executable, "-c", program, *VIDEO],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        assert job.stdout.readline() == "editing\n"
        job.send_signal(ending)
        (line,) = job.stderr.read().splitlines()
    assert job.returncode == 130 and line.startswith("Stopped.")
    assert set(drawn.iterdir()) == before


def test_a_missing_extra_names_its_install_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert run(["ui"]) == 1
    assert 'pip install ".[ui]"' in capsys.readouterr().err


def test_evaluate_prints_a_table_and_writes_json(drawn, capsys):
    assert run(["evaluate", "photo.png", "photo.png", "--json", "scores.json"]) == 0
    assert "SSIM" in capsys.readouterr().out
    assert json.loads(Path("scores.json").read_text())["metrics"]["ssim"] == pytest.approx(1)


def test_doctor_tells_ready_models_from_missing_ones(drawn, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    models = ["--model", str(MODEL), "--tracking.detector", str(drawn / "absent")]
    assert run(["doctor", "--device", "cpu", "--precision", "float32", *models]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "Device: cpu. Precision: float32." in lines
    assert any(line.startswith("ui") and "installed" in line for line in lines)
    assert any(str(MODEL) in line and "ready" in line for line in lines)
    assert any("absent" in line and "not downloaded" in line for line in lines)
