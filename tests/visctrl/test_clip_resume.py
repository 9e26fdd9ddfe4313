"""A clip job is killed for real, in each stage in turn, and the same command is run again."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from editors.light.split import Light
from editors.patch.editor import PatchEditor
from multiview.carrying.one_colour import OneColour
from scenes.media.io import open_clip, write_frames
from scenes.media.pictures import read_mask, write_png
from scenes.media.video import sinks
from tests.visctrl.painted_job import frames_in, make_job
from visctrl import edit_video
from visctrl.cli import run

# The command line, with a signal sent just before it opens or renames its Nth file in some place.
DOOMED = """
import os, sys
from visctrl.cli import main

event, place, count, blow = (sys.argv.pop(1) for _ in range(4))
left = int(count)

def watch(name, arguments):
    global left
    if name == event and place in str(arguments[0]):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), int(blow))

sys.addaudithook(watch)
main()
"""
DEATHS = [
    ("os.rename", "/work/track-", 4, signal.SIGKILL),
    ("os.rename", "/work/motion-", 5, signal.SIGINT),
    ("os.rename", "/work/edit-", 2, signal.SIGKILL),
    ("open", ".out.partial/visctrl-new/out/", 6, signal.SIGKILL),
]


def test_a_killed_job_resumes_and_gives_the_frames_of_an_unbroken_run(tmp_path, monkeypatch):
    monkeypatch.chdir(make_job(tmp_path / "job", frames=10, shots=2))
    command = ["video", "clip.mp4", "--preset", "light", "--reference", "look.png", "--mask", "masks/00000.png"]
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "unbroken"))
    assert run([*command, "--output", "unbroken"]) == 0

    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "broken"))
    edits = {}
    for death in DEATHS:
        words = [sys.executable, "-c", DOOMED, *map(str, (*death[:3], int(death[3]))), *command, "--output", "out"]
        job = subprocess.run(words, capture_output=True, text=True)
        assert job.returncode == (130 if death[3] == signal.SIGINT else -signal.SIGKILL), (death, job.stderr)
        assert "Traceback" not in job.stderr
        assert not (tmp_path / "job/out").exists()
        now = {path: path.stat().st_mtime_ns for path in (tmp_path / "broken").glob("work/edit-*/*.npz")}
        assert now.items() >= edits.items()
        edits = now

    monkeypatch.setattr(PatchEditor, "edit", lambda *_: pytest.fail("a stored view was edited again"))
    monkeypatch.setattr("multiview.models.tracker", lambda _: pytest.fail("the subject was tracked again"))
    assert run([*command, "--output", "out"]) == 0
    assert np.array_equal(frames_in("out"), frames_in("unbroken"))
    assert not np.array_equal(frames_in("out"), list(open_clip("clip.mp4")))
    assert not list((tmp_path / "job").glob(".*"))


@pytest.mark.parametrize(("again", "redone"), [("teal", [7, 8, 9]), ("navy", list(range(10)))])
def test_writing_goes_on_from_a_segment_and_another_colour_reuses_the_light(again, redone, tmp_path, monkeypatch):
    monkeypatch.chdir(make_job(tmp_path, frames=10))
    monkeypatch.setattr(sinks, "SEGMENT", 4)
    carry, carried = OneColour.carry, []
    monkeypatch.setenv("VISCTRL_CACHE", "unbroken")
    edit_video("clip.mp4", "expected.mp4", mask="masks", colour=again)
    monkeypatch.setenv("VISCTRL_CACHE", "broken")
    monkeypatch.setattr(OneColour, "carry", lambda self, index: carry(self, index) if index < 9 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        edit_video("clip.mp4", "out.mp4", mask="masks", colour="teal")
    monkeypatch.setattr(OneColour, "carry", lambda self, index: carried.append(index) or carry(self, index))
    splits, split = [], Light.of
    monkeypatch.setattr(Light, "of", lambda *given: splits.append(carried[-1]) or split(*given))
    edit_video("clip.mp4", "out.mp4", mask="masks", colour=again)
    assert (carried, splits) == (redone, [9])
    assert (tmp_path / "out.mp4").read_bytes() == (tmp_path / "expected.mp4").read_bytes()


def test_a_job_with_no_room_to_store_work_gives_the_same_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(make_job(tmp_path, frames=4))
    for size in ("10", "0"):
        monkeypatch.setenv("VISCTRL_CACHE", f"cache{size}")
        monkeypatch.setenv("VISCTRL_CACHE_GB", size)
        edit_video("clip.mp4", f"out{size}", preset="light", mask="masks", reference="look.png", transfer="parts")
    assert np.array_equal(frames_in("out0"), frames_in("out10"))
    assert not list((tmp_path / "cache0").rglob("*.npz"))


@pytest.mark.parametrize("change", ["clip", "mask", "painting", "setting"])
def test_stale_work_is_never_reused(change, tmp_path, monkeypatch):
    monkeypatch.chdir(make_job(tmp_path, frames=6))
    look = ["--reference", "look.png"] if change == "setting" else ["--keyframe", "0", "painted.png"]
    command = ["video", "clip.mp4", "--preset", "light", "--mask", "masks", *look]
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "used"))
    assert run([*command, "--output", "before"]) == 0
    if change == "clip":
        frames = list(open_clip("clip.mp4"))
        write_frames([*frames[:3], frames[2], frames[2], frames[2]], "clip.mp4", 10)
    elif change == "mask":
        write_png("masks/00003.png", read_mask("masks/00003.png") & (np.arange(128) < 60))
    elif change == "painting":
        write_png("painted.png", np.where(read_mask("masks/00000.png")[..., None], 9, open_clip("clip.mp4").frame(0)))
    else:
        command += ["--strength", "0.5"]
    assert run([*command, "--output", "after"]) == 0
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "fresh"))
    assert run([*command, "--output", "expected"]) == 0
    assert np.array_equal(frames_in("after"), frames_in("expected"))
    assert not np.array_equal(frames_in("after"), frames_in("before"))
