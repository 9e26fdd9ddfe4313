import numpy as np
import pytest

from editors.errors import VisCtrlError
from multiview import pipeline
from tests.scenes.media.folders import snapshot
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


def photo_jobs(jobs, *lines):
    shared = "defaults: {preset: light, mask: masks/00000.png, keyframe: [[0, painted.png]]}\njobs:\n"
    jobs.write_text(shared + "".join(f"  - {{{line}}}\n" for line in lines))
    return jobs


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("output: look.png", "image: look.png, output: b.png", "job 1: .*input .*look.png of job 2"),
        ("output: a.png", "image: look.png, output: first.png", "job 2: .*input .*first.png of job 1"),
        ("output: a.png", "image: look.png, output: link.png", "job 2: .*input .*first.png of job 1"),
        ("output: a.png, reference: look.png", "image: first.png, output: look.png", "job 2: .*of job 1"),
        ("output: a.png, report: jobs.yaml", "image: look.png, output: b.png", "job 1: .*the jobs file"),
        ("output: v/a.png", "image: look.png, output: b.png, save-masks: v", "job 2: An earlier job"),
        ("output: a.png, save-masks: v", "image: look.png, output: v/b.png", "job 2: An earlier job"),
        ("output: v/7.png", "video: clip.mp4, output: 'v/%d.png'", "job 2: An earlier job"),
        ("output: a.png", "image: look.png, output: b.xyz", "job 2: .*b.xyz"),
        ("output: a.png", "video: clip.mp4, output: b.webm, codec: prores", "job 2: .*prores"),
        ("output: a.png", "scene: masks, output: b, splats: lost.ply", "job 2: There is no file"),
    ],
)
def test_jobs_are_checked_against_each_other(first, second, message, jobs):
    (jobs.parent / "link.png").symlink_to("first.png")
    photo_jobs(jobs, f"image: first.png, {first}", second)
    before = snapshot(jobs.parent)
    with pytest.raises(VisCtrlError, match=message):
        batch(jobs, overwrite=True)
    assert snapshot(jobs.parent) == before


def test_a_later_job_may_read_an_earlier_ones_result(jobs):
    folder = jobs.parent
    photo_jobs(jobs, "image: first.png, output: a.png, save-masks: m", "image: a.png, mask: m/first.png, output: b.png")
    assert len(batch(jobs)) == 2
    assert batch(jobs) == []
    assert len(batch(jobs, overwrite=True)) == 2
    (folder / "a.png").write_bytes((folder / "look.png").read_bytes())
    with pytest.raises(VisCtrlError, match=r"job 1: .*a\.png of job 2"):
        batch(jobs, overwrite=True)


def test_a_job_never_reads_what_a_failed_one_left_from_before(jobs):
    photo_jobs(jobs, "image: first.png, output: a.png", "image: a.png, output: b.png")
    batch(jobs)
    (jobs.parent / "first.png").write_text("no picture")
    with pytest.raises(VisCtrlError, match="Job 2: It reads the result of job 1, which failed"):
        batch(jobs, overwrite=True)


def test_a_finished_batch_skips_without_its_cache(jobs, tmp_path, monkeypatch):
    photo_jobs(jobs, "image: first.png, output: out/a.png, save-masks: m", "image: look.png, output: out/b.png")
    assert len(batch(jobs)) == 2
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "emptied"))
    (jobs.parent / "m/.DS_Store").touch()
    assert batch(jobs) == []


@pytest.mark.parametrize(
    ("error", "words"), [(KeyError("x"), "KeyError: 'x' .*bug"), (RuntimeError("MPS backend out of memory"), "Out of")]
)
def test_an_unexpected_error_does_not_stop_the_rest(error, words, jobs, monkeypatch):
    errors, plain = [error], pipeline.edit_views

    def failing_once(*arguments):
        if errors:
            raise errors.pop()
        return plain(*arguments)

    monkeypatch.setattr(pipeline, "edit_views", failing_once)
    with pytest.raises(VisCtrlError, match=f"1 of 2 jobs failed.\nJob 1: {words}"):
        batch(photo_jobs(jobs, "image: first.png, output: a.png", "image: look.png, output: b.png"))
    assert (jobs.parent / "b.png").exists()


def test_the_missing_models_of_all_jobs_are_named_before_the_first_runs(jobs):
    diffusion = "image: first.png, preset: visctrl, keyframe: [], reference: look.png, output: {0}.png, model: ./{0}"
    photo_jobs(jobs, "image: first.png, output: a.png", diffusion.format("lost"), diffusion.format("gone"))
    with pytest.raises(VisCtrlError, match=r"(?s)job 2: .*lost.*job 3: .*gone"):
        batch(jobs)
    assert not (jobs.parent / "a.png").exists()
