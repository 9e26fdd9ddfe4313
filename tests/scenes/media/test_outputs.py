"""No failure leaves half a file under the final name, or harms an input."""

import errno
import resource
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from editors.errors import VisCtrlError
from scenes.media.io import open_clip, write_clip
from scenes.media.outputs import atomic_output, check_output
from scenes.media.outputs.ownership import MANIFEST
from scenes.media.video import sinks
from tests.scenes.media.samples import decoded, make_clip, paint, painted, tone

STALLING_JOB = """
import sys, time
from scenes.media.io import open_clip, write_clip
from tests.scenes.media.samples import painted

def edits():
    for index, edit in enumerate(painted(views)):
        if index == 8:
            print("halfway", flush=True)
            # In one long wait, a signal that came just before it would never be heard.
            while True:
                time.sleep(0.05)
        yield edit

views = open_clip(sys.argv[1])
write_clip(views, edits(), sys.argv[2])
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", ["out.mp4", "frames"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_second_job_is_refused_and_a_killed_one_is_cleared_away(name, blow, tmp_path):
    source, output = make_clip(tmp_path / "in.mp4"), tmp_path / name
    views = open_clip(source)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", STALLING_JOB, source, output], **pipes) as job:
        assert job.stdout.readline() == b"halfway\n"
        with pytest.raises(VisCtrlError, match="Another job is writing"):
            write_clip(views, painted(views), output)
        job.send_signal(blow)
        assert job.wait() == -blow
    assert not output.exists()
    assert blow == signal.SIGKILL or names_in(tmp_path) == ["in.mp4"]
    write_clip(views, painted(views), output)
    assert len(open_clip(output)) == 12
    assert names_in(tmp_path) == sorted(["in.mp4", name])


@pytest.mark.parametrize(("name", "room"), [("out.mp4", 2_000), ("frames", 2_000), ("out.mov", 60_000)])
def test_running_out_of_room_keeps_the_old_output(name, room, tmp_path):
    # The .mov has room for its frames but not for its sound, so there it is the ffmpeg command that fails.
    views = open_clip(make_clip(tmp_path / "in.mov", "-c:v libx264 -c:a pcm_s16le", inputs=tone(440)))
    write_clip(views, painted(views, alpha=0), tmp_path / name)
    before, limits = open_clip(tmp_path / name).fingerprint, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(VisCtrlError, match=f"Can't (write|finish) .*{name}"):
            write_clip(views, painted(views), tmp_path / name, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert open_clip(tmp_path / name).fingerprint == before
    assert names_in(tmp_path) == sorted(["in.mov", name])


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(VisCtrlError, match="No space left"), atomic_output(tmp_path / "a.png") as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not names_in(tmp_path)


def test_too_few_edits_never_give_a_shorter_clip(tmp_path):
    views = open_clip(make_clip(tmp_path / "in.mp4"))
    with pytest.raises(ValueError, match="shorter"):
        write_clip(views, list(painted(views))[:-1], tmp_path / "out.mp4", save_masks=tmp_path / "masks")
    assert names_in(tmp_path) == ["in.mp4"]


def test_inputs_are_never_overwritten(tmp_path):
    (tmp_path / "shot").mkdir()
    source = make_clip(tmp_path / "shot/in.mp4")
    (tmp_path / "soft.mp4").symlink_to(source)
    (tmp_path / "hard.mp4").hardlink_to(source)
    for output in ("shot/in.mp4", "shot/../shot/in.mp4", "soft.mp4", "hard.mp4", "shot"):
        with pytest.raises(VisCtrlError, match="overwrite the input"):
            check_output(tmp_path / output, [source], overwrite=True)
    (tmp_path / "shot/1.png").touch()
    with pytest.raises(VisCtrlError, match="overwrite the input"):
        check_output(tmp_path / "shot/1.png", [tmp_path / "shot"], overwrite=True)


def test_overwrite_replaces_frames_but_no_other_folder(tmp_path):
    longer, views = (open_clip([np.zeros((64, 96, 3), np.uint8)] * count) for count in (2, 1))
    folder = tmp_path / "out"
    folder.mkdir()
    write_clip(longer, painted(longer), folder)
    with pytest.raises(VisCtrlError, match="--overwrite"):
        write_clip(views, painted(views), folder)
    write_clip(views, painted(views), folder, overwrite=True)
    assert names_in(folder) == [MANIFEST, "00000.png"]
    (folder / "00099.png").touch()
    with pytest.raises(VisCtrlError, match=r"00099\.png"):
        write_clip(views, painted(views), folder, overwrite=True)
    assert names_in(folder) == [MANIFEST, "00000.png", "00099.png"]


def test_the_next_edit_is_made_while_the_last_is_encoded(tmp_path, monkeypatch):
    views, plain, went_on = open_clip(make_clip(tmp_path / "in.mp4")), sinks.video_frame, threading.Event()

    def slow(raster, layer):
        assert layer is None or went_on.wait(20)
        return plain(raster, layer)

    def edits():
        for index in range(12):
            if index == 2:
                went_on.set()
            yield paint(views, index)

    monkeypatch.setattr(sinks, "video_frame", slow)
    write_clip(views, edits(), tmp_path / "out.mp4")
    assert len(decoded(tmp_path / "out.mp4")) == 12
