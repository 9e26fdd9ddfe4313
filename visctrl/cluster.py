"""Independent tasks on Ray workers: whole jobs, a clip's shots, or views that are edited on their own."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from editors.errors import VisCtrlError
from editors.extras import require_extra
from multiview.running.run import Spread
from visctrl import temporarily
from visctrl.jobs.faults import in_one_line

RETRIES = 3
"""How often a task is started again after its worker died."""
_CORES_PER_WORKER = 4
# The last one keeps every address of a local cluster on loopback, as Ray does by default on macOS and Windows.
_LOCAL = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Workers:
    """A connected cluster. Worker processes outlive their tasks, so each loads a model once."""

    def __init__(self) -> None:
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus, cores = (sum(node.get(kind, 0) for node in nodes) for kind in ("GPU", "CPU"))
        share = 1 if gpus else max(1, min(_CORES_PER_WORKER, max(node.get("CPU", 0) for node in nodes) // 2))
        self.count = max(1, int(gpus or cores // share))
        # Without max_calls=0, Ray would end a GPU worker after every task.
        self._attempt = ray.remote(num_cpus=share, num_gpus=int(gpus > 0), max_calls=0, max_retries=RETRIES)(_attempt)

    def outcomes[T](self, tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | VisCtrlError]]:
        """Each task's number and its result or fault, as they finish."""
        import ray

        shared = {name: value for name, value in os.environ.items() if name.startswith("VISCTRL_")}
        waiting = enumerate(tasks)
        running: dict[Any, int] = {}
        try:
            while True:
                # Only a few at a time, since a task can hold a whole clip.
                for number, task in islice(waiting, 2 * self.count - len(running)):
                    running[self._submit(task, shared)] = number
                if not running:
                    return
                (done,), _ = ray.wait(list(running))
                yield running.pop(done), _outcome(done)
        finally:
            for unfinished in running:
                ray.cancel(unfinished)

    def spread[T](self, tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
        """The results in any order. The first fault stops the rest."""
        for _, outcome in self.outcomes(tasks):
            if isinstance(outcome, VisCtrlError):
                raise outcome
            yield outcome

    def _submit(self, task: Callable[[], Any], environment: dict[str, str]) -> Any:
        try:
            return self._attempt.remote(task, Path.cwd(), environment)
        except (TypeError, ValueError) as error:
            raise VisCtrlError("These frames can't be sent to workers. Give the clip as a file or a folder.") from error


def _attempt[T](task: Callable[[], T], folder: Path, environment: dict[str, str]) -> T | VisCtrlError:
    if not folder.is_dir():
        return VisCtrlError(f"The worker on {socket.gethostname()} has no {folder}. Run from a folder that all share.")
    os.chdir(folder)
    os.environ.update(environment)
    try:
        return task()
    except Exception as error:
        # Here, because an error's causes don't travel to the caller.
        return VisCtrlError(in_one_line(error))


def _outcome(finished: Any) -> Any:
    import ray

    try:
        return ray.get(finished)
    except ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError, ray.exceptions.NodeDiedError:
        return VisCtrlError(f"A worker died {RETRIES + 1} times on the same task. Give the workers more memory.")
    except ray.exceptions.RayTaskError as error:
        # A fault in one job must not cost the others their results.
        return VisCtrlError(f"A worker failed with {error.cause!r}. Run this job without --cluster to see more.")


@contextmanager
def connected(address: str) -> Iterator[Workers]:
    """The cluster at HOST:PORT or ray://HOST:PORT, the one already running here (`auto`), or a new `local` one."""
    require_extra("cluster")
    import ray

    if ray.is_initialized():
        # The caller's own session stays as it is.
        yield Workers()
        return
    try:
        if address == "local":
            _start_local()
        else:
            _connect(address)
        yield Workers()
    finally:
        ray.shutdown()


@contextmanager
def spreading(address: str | None) -> Iterator[Spread | None]:
    """What `Run.spread` should be for `--cluster`."""
    if address is None:
        yield None
    else:
        with connected(address) as workers:
            yield workers.spread


def _start_local() -> None:
    import ray
    from ray._private import node, ray_constants

    with (
        temporarily.environment(**_LOCAL),
        temporarily.attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage reporting both off, Ray still starts this server, only to ask the cloud
        # providers' metadata addresses where it runs. No option stops that.
        temporarily.attribute(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        ray.init("local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)


def _connect(address: str) -> None:
    import ray

    try:
        if address != "auto":
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port:
                raise ValueError("it has no port")
            # Ray itself would keep trying for minutes.
            socket.create_connection((place.hostname, place.port), timeout=5).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise VisCtrlError(
            f"Can't reach a Ray cluster at '{address}' ({reason}). Give its head's HOST:PORT, or use --cluster local."
        ) from None
