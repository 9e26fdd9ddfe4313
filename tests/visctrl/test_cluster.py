"""On a real Ray cluster on loopback."""

import ipaddress
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest

from editors.errors import VisCtrlError
from editors.patch.editor import PatchEditor
from multiview.running.run import Progress
from scenes.media.outputs.ownership import BATCH_RECEIPTS
from tests.visctrl.painted_job import frames_in, make_job
from visctrl import edit_video
from visctrl.batch import batch
from visctrl.cluster import RETRIES, connected

TOLERANCE = 1
"""In 8-bit levels, on average over the subject. Workers use fewer threads, so sums are rounded in another order."""


def test_an_address_with_no_cluster_is_refused():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unheard.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(VisCtrlError, match="Can't reach a Ray cluster"), connected(address):
                pass


class TestLocalCluster:
    @pytest.fixture(scope="class")
    @classmethod
    def workers(cls):
        with connected("local") as workers:
            yield workers

    def test_it_stays_on_loopback_and_reports_nothing(self, workers):
        assert list(workers.spread([partial(os.getenv, "RAY_USAGE_STATS_ENABLED")])) == ["0"]
        processes = psutil.Process().children(recursive=True)
        assert not any(word.endswith("dashboard.py") for process in processes for word in process.cmdline())
        ends = [end for each in processes for link in each.net_connections() for end in (link.laddr, link.raddr) if end]
        assert ends
        assert all(ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback for end in ends)

    def test_a_task_that_always_kills_its_worker_fails_alone(self, workers, tmp_path):
        def fatal():
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)

        outcomes = dict(workers.outcomes([partial(abs, -3), fatal, partial(int, "x")]))
        assert outcomes[0] == 3
        assert "died" in str(outcomes[1])
        assert len(list(tmp_path.iterdir())) == RETRIES + 1
        assert "ValueError" in str(outcomes[2])

    def test_a_killed_workers_job_is_redone(self, workers, tmp_path):
        folder = make_job(tmp_path, frames=40)
        job = "- {video: clip.mp4, preset: light, mask: masks, keyframe: [[0, painted.png]], output: %s}\n"
        (folder / "jobs.yaml").write_text(job % "one" + job % "two")
        with ThreadPoolExecutor(1) as background:
            running, victim = background.submit(batch, folder / "jobs.yaml", cluster="local"), None
            while not (victim or running.done()):
                time.sleep(0.02)
                victim = holder_of(folder / ".one.lock")
            victim.kill()
            assert len(running.result()) == 2
        (folder / "alone.yaml").write_text(job % "alone")
        batch(folder / "alone.yaml")
        for name in ("one", "two"):
            assert np.array_equal(frames_in(folder / name), frames_in(folder / "alone"))
        assert [path.name for path in folder.glob(".*")] == [BATCH_RECEIPTS]

    @pytest.mark.parametrize(("frames", "every_view", "tasks"), [(8, False, 2), (6, True, 2)])
    def test_shots_and_views_on_workers_equal_one_process(
        self, frames, every_view, tasks, workers, tmp_path, monkeypatch
    ):
        folder, heard = make_job(tmp_path, frames, shots=2), {}
        settings = {"preset": "light", "mask": folder / "masks", "reference": folder / "look.png"}
        edit = partial(edit_video, folder / "clip.mp4", every_view=every_view, **settings)
        monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache of one"))
        edit(folder / "alone")

        class Listener(Progress):
            def advance(self, stage, done, total):
                heard[stage] = done

        monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache of many"))
        monkeypatch.setattr(PatchEditor, "edit", lambda *_: pytest.fail("the driver edited a view"))
        edit(folder / "spread", cluster="local", progress=Listener())
        assert heard["workers"] == tasks
        change = np.abs(frames_in(folder / "spread") - frames_in(folder / "alone"))
        assert change[frames_in(folder / "masks") > 0].mean() <= TOLERANCE


def holder_of(lock):
    """The worker of this test's cluster that has a file open."""
    if not lock.exists():
        return None
    for process in psutil.Process().children(recursive=True):
        if process.status() != psutil.STATUS_ZOMBIE and str(lock) in (file.path for file in process.open_files()):
            return process
    return None
