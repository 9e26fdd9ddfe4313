"""A hub on this machine's loopback address, which serves folders to the real client and notes what was asked."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlparse

import pytest
from huggingface_hub import constants, hf_api
from safetensors.torch import load_file, save_file

from tests.miniature import MODEL

COMMIT = "c0ffee" + "0" * 34
NAME = "someone/miniature"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, hub = urlparse(self.path).path.strip("/"), self.server
        hub.asked.append(path)
        name = "/".join(path.removeprefix("api/models/").split("/")[:2])
        if name not in hub.repositories:
            return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        folder = hub.repositories[name]
        if path.startswith("api/"):
            files = [{"rfilename": each.relative_to(folder).as_posix()} for each in folder.rglob("*.*")]
            return self.answer(200, json.dumps({"id": name, "sha": COMMIT, "siblings": files}).encode(), {})
        if name in hub.gated:
            return self.answer(403, b"{}", {"X-Error-Code": "GatedRepo"})
        file = path.split("/", 4)[4]
        if self.command == "GET":
            hub.fetched.append(file)
        body = (folder / file).read_bytes()
        self.answer(200, body, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Holds the miniature as Stable Diffusion 1.5's repository does: in two precisions, beside files of no use."""
    folder = shutil.copytree(MODEL, tmp_path / "published")
    for file in list(folder.rglob("*.safetensors")):
        weights = load_file(file)
        save_file({name: each.half() for name, each in weights.items()}, file.with_suffix(".fp16.safetensors"))
        file.with_suffix(".bin").write_bytes(b"a pickle")
    (folder / "safety_checker").mkdir()
    for name in ("v1-5-pruned.safetensors", "safety_checker/model.safetensors"):
        (folder / name).write_bytes(b"gigabytes")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repositories, server.gated, server.asked, server.fetched = {NAME: folder}, set(), [], []
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 2**19)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Heard:
    def __init__(self):
        self.said, self.steps = [], []

    def say(self, message):
        self.said.append(message)

    def advance(self, stage, done, total):
        assert self.said, "the size comes first"
        self.steps.append((done, total))
