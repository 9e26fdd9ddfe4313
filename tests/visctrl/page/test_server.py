import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlparse

import psutil
import pytest

from visctrl.cli import run

ID = "0123456789abcdef"


def ask(address, path, body=None, method=None, **headers):
    """The status and the content. The address's token goes with it."""
    parts = urlparse(address)
    url = f"http://{parts.netloc}{path}{'&' if '?' in path else '?'}{parts.query}"
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method)) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def upload(address, name, role):
    assert ask(address, f"/uploads?id={ID}&name={name}", Path(name).read_bytes(), "PUT")[0] == 200
    return json.loads(ask(address, "/arrivals", {"id": ID, "role": role})[1])


def test_it_serves_only_this_machine_and_only_with_its_token(address):
    port = urlparse(address).port
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.ip for each in listening if each.port == port] == ["127.0.0.1"]
    assert ask(address, "/", Host="elsewhere.test")[0] == 400
    picture = upload(address, "photo.png", "picture")["picture"]
    for path in "/", "/setup", picture:
        assert ask(address, path)[0] == 200
        assert ask(address[:-1], path)[0] == ask(address.partition("?")[0], path)[0] == 403
    assert ask(address[:-1], f"/uploads?id={ID[::-1]}&name=a", b"a", "PUT")[0] == 403
    for path in "/static/../routes.py", f"/pictures/../{ID}/photo.png", "/results/../download":
        assert ask(address, path)[0] == 404


def test_the_browser_is_started_with_an_address_that_works_once(drawn, monkeypatch, capsys):
    def visit(address):
        token = re.search(r"token=(\w+)", capsys.readouterr().out)[1]
        assert token not in address and ask(address[:-1], "/")[0] == 403
        with urllib.request.urlopen(address) as page:
            assert page.url.endswith(f"/?token={token}") and b"<title>visctrl" in page.read()
        assert ask(address, "/")[0] == 403
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", visit)
    assert run(["ui", "--port", "0"]) == 0


def test_a_file_past_the_limit_is_refused(address, monkeypatch):
    monkeypatch.setattr("visctrl.page.inputs.uploads.MAX_UPLOAD_BYTES", 10)
    status, content = ask(address, f"/uploads?id={ID}&name=a.mp4", b"0" * 11, "PUT")
    assert status == 422 and b"a.mp4 is larger than" in content


def test_a_taken_port_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["ui", "--no-browser", "--port", str(taken.getsockname()[1])]) == 1
    assert "another --port" in capsys.readouterr().err


POSING = """
from scenes.capture.opening import open_capture
from visctrl import cli, scene
from visctrl.page.inputs import marking

def posing(path, output, settings, progress):
    from multiview.running.run import Run
    from scenes.media.pictures import MediaFiles
    open_capture(path, Run(settings, MediaFiles(), progress))

# Straight to the posing, with no model loaded.
scene.edit_scene = posing
marking.select = lambda *_: (0, None)
cli.main()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_sigterm_while_a_video_is_posed_ends_quietly_and_leaves_no_upload(drawn, tmp_path):
    from scenes.media.io import write_frames
    from tests.visctrl.stand_ins import frame

    write_frames((frame(index % 6) for index in range(80)), drawn / "walk.mp4", 10)
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(Path(__file__).parents[3])}
    environment.pop("VISCTRL_DEBUG", None)
    command = [sys.executable, "-c", POSING, "ui", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            upload(address, "walk.mp4", "source")
            draft = {"source": {"id": ID, "as_scene": True}, "preset": "light", "look": "colour", "colour": "blue"}
            assert ask(address, "/jobs", {"id": ID, "draft": draft, "is_preview": False})[0] == 200
            job = {"state": "running"}
            while job["state"] == "running" and job.get("stage") != "Pose":
                time.sleep(0.05)
                question = {"tab": ID, "draft": {"preset": "light"}}
                (job,) = json.loads(ask(address, "/answer", question)[1])["jobs"]
            assert job["state"] == "running" or "could be posed" in job["fault"]
            assert list(temporary.rglob("walk.mp4"))
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read() == "" and server.wait() == 0
    assert not list(temporary.glob("visctrl-*"))
