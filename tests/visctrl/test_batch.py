import numpy as np
import pytest

from editors.errors import VisCtrlError
from tests.visctrl.painted_job import frames_in, make_job
from visctrl import edit_video
from visctrl.batch import batch
from visctrl.cli import run

JOBS = """\
defaults:
  preset: light
  keyframe: [[0, painted.png]]
jobs:
  - {video: clip.mp4, mask: masks, output: first, save-masks: first masks}
  - {video: clip.mp4, mask: masks, output: second, end: 0.5}
  - {image: first.png, mask: masks/00000.png, output: photo.png}
"""


@pytest.fixture
def jobs(tmp_path):
    folder = make_job(tmp_path / "job")
    (folder / "first.png").write_bytes((folder / "look.png").read_bytes())
    # As Notepad saves it.
    (folder / "jobs.yaml").write_text(JOBS, encoding="utf-8-sig", newline="\r\n")
    return folder / "jobs.yaml"


def test_each_job_gives_what_it_gives_alone(jobs, tmp_path):
    assert run(["batch", str(jobs)]) == 0
    folder = jobs.parent
    painted = [(0, folder / "painted.png")]
    edit_video(folder / "clip.mp4", tmp_path / "alone", preset="light", mask=folder / "masks", keyframe=painted)
    assert np.array_equal(frames_in(folder / "first"), frames_in(tmp_path / "alone"))
    assert not np.array_equal(frames_in(folder / "second")[5:], frames_in(folder / "first")[5:])
    assert len(frames_in(folder / "first masks")) == 12
    assert (folder / "photo.png").exists()


def test_running_again_does_only_what_is_left_and_never_passes_off_stale_work(jobs):
    assert len(batch(jobs)) == 3
    (jobs.parent / "photo.png").unlink()
    assert [report["output"] for report in batch(jobs)] == [str(jobs.parent / "photo.png")]
    jobs.write_text(JOBS.replace("end: 0.5", "end: 0.7"))
    with pytest.raises(VisCtrlError, match=r"job 2: .*--overwrite"):
        batch(jobs)
    assert len(batch(jobs, overwrite=True)) == 3
    (jobs.parent / "painted.png").write_bytes((jobs.parent / "look.png").read_bytes())
    with pytest.raises(VisCtrlError, match=r"job 1: .*--overwrite"):
        batch(jobs)


def test_a_failed_job_does_not_stop_the_rest(jobs):
    jobs.write_text(JOBS.replace("end: 0.5", "start: 9"))
    with pytest.raises(VisCtrlError, match=r"1 of 3 jobs failed\.\nJob 2: No frame"):
        batch(jobs)
    assert (jobs.parent / "photo.png").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("output: photo.png", "ouptut: photo.png", "job 3: .*Did you mean 'output'"),
        ("end: 0.5", "strenght: 0.5", "job 2: .*Did you mean 'strength'"),
        ("end: 0.5", "end: soon", "job 2: Setting 'end'"),
        ("output: photo.png", "output: photo.png, fps: 3", "job 3: 'fps' has no meaning"),
        ("output: second", "output: first", "job 2: An earlier job also writes"),
        ("image: first.png", "image: lost.png", r"job 3: There is no file .*lost\.png"),
        ("masks/00000.png", "lost.png", r"job 3: There is no file .*lost\.png"),
        ("image: first.png", "photo: first.png", "job 3: Name what it edits"),
        ("output: photo.png", "output: first.png, overwrite: true", "job 3: .*overwrite the input"),
        ("jobs:", "tasks:", "must hold a list of jobs"),
        ("preset: light", "preset: !!python/name:os.getcwd ''", "not valid YAML"),
    ],
)
def test_every_job_is_checked_before_the_first_runs(old, new, message, jobs):
    jobs.write_text(JOBS.replace(old, new))
    with pytest.raises(VisCtrlError, match=message):
        batch(jobs)
    assert not (jobs.parent / "first").exists()
