"""The page: click the subject, preview, run. It has no editing logic of its own.

A tab holds one draft (`static/state.js`), and all that it shows is the server's answer to that (`work/tabs.py`).
A job takes a copy of the draft, and belongs to the server (`work/jobs.py`).
"""

import secrets
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

# Here, and not in the tasks' threads: of two that import transformers at once, one can get an empty module.
from transformers import Dinov2Model, Sam2Model, Sam2VideoModel  # noqa: F401

from editors.errors import VisCtrlError
from visctrl.page.guard import Guard
from visctrl.page.routes import Routes
from visctrl.page.work.bench import Bench
from visctrl.page.work.results import FOLDER, Results
from visctrl.page.work.tasks import running_tasks

HOST = "127.0.0.1"
_PORTS = range(7860, 7960)


@contextmanager
def serving(port: int | None, base: Mapping[str, Any]) -> Iterator[str]:
    """Serve the page, and give its address. `base` holds settings for every edit.

    Uploads go when it ends. Results stay, in a folder in the current one.
    """
    with (
        _listening(port) as listener,
        tempfile.TemporaryDirectory(prefix="visctrl-", ignore_cleanup_errors=True) as folder,
        running_tasks(),
    ):
        token = secrets.token_hex(24)
        routes = Routes(Bench(Path(folder).resolve(), base), Results(Path.cwd() / FOLDER))
        guards = [Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]), Middleware(Guard, token)]
        app = Starlette(routes=routes.all(), middleware=guards)
        # A browser that has stopped reading a film must not keep the server from ending.
        config = uvicorn.Config(app, log_config=None, ws="none", lifespan="off", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        # On a thread of its own it leaves the signals to the program.
        thread = threading.Thread(target=server.run, args=([listener],), name="visctrl-server")
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _listening(port: int | None) -> socket.socket:
    for each in _PORTS if port is None else [port]:
        with suppress(OSError, OverflowError):
            return socket.create_server((HOST, each))
    ports = f"ports {_PORTS[0]} to {_PORTS[-1]}" if port is None else f"port {port}"
    raise VisCtrlError(f"Can't listen on {ports}: it is taken or not allowed. Choose another --port.")
