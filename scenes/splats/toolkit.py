"""Whether gsplat's CUDA kernels can run here. pip installs only their source, which is compiled on first use.

This module is importable without the `scene` extra.
"""

import os
import shutil
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

_BYTES_PER_COMPILER = 4 << 30
"""Room for one nvcc. gsplat would start ten, whatever the machine has."""
_loading = threading.Lock()


def why_no_gsplat() -> str | None:
    """What this machine lacks for gsplat's kernels, and how to get it. Nothing is imported or compiled."""
    spec = find_spec("gsplat")
    if spec is None:
        return "gsplat is not installed. It comes with the 'scene' extra."
    compiled = PathFinder.find_spec("csrc", spec.submodule_search_locations)
    if compiled and compiled.origin:
        return None
    # gsplat wants these even to load what it compiled on an earlier run.
    compiler = "cl" if sys.platform == "win32" else os.environ.get("CXX", "c++")
    tools = {"nvcc": "the CUDA toolkit", "ninja": "ninja", compiler: "a C++ compiler"}
    missing = {tool: package for tool, package in tools.items() if not shutil.which(tool, path=_search_path())}
    if not missing:
        return None
    return (
        f"gsplat can't compile its kernels without {' and '.join(missing)}. Install {' and '.join(missing.values())}."
    )


def gsplat_fault(device: "torch.device") -> str | None:
    """Why gsplat does not work on this CUDA device. The first call compiles it if need be, and runs a kernel."""
    with _loading:
        return _tried(str(device))


def uses_gsplat(device: "torch.device") -> bool:
    return device.type == "cuda" and gsplat_fault(device) is None


def raster_device(device: "torch.device") -> "torch.device":
    """Where to keep Gaussians, given where the networks run."""
    import torch

    return device if uses_gsplat(device) else torch.device("cpu")


def announce_fallback(device: "torch.device", say: Callable[[str], None]) -> None:
    if device.type == "cuda" and (fault := gsplat_fault(device)):
        say(f"{fault} Until then Gaussians are drawn on the CPU, and only the networks use the GPU.")


@cache
def _tried(device: str) -> str | None:
    if lacking := why_no_gsplat():
        return lacking
    try:
        with _build_environment():
            _run_a_kernel(device)
    except Exception as error:  # A failed build, a missing library and a wrong architecture each raise their own kind.
        lines = str(error).splitlines() or [type(error).__name__]
        cause = next((line for line in lines if "error:" in line.lower() or "fatal" in line.lower()), lines[0])
        return f"gsplat's kernels failed ({cause.strip()[:200]}). Install the CUDA toolkit that torch was built for."
    return None


def _run_a_kernel(device: str) -> None:
    import torch

    ones = torch.ones(1, 4, device=device)
    import_module("gsplat").quat_scale_to_covar_preci(ones, ones[:, :3])[0].cpu()


def _search_path() -> str:
    """The PATH, and then where tools lie unlisted: in an environment that was not activated, and in the toolkit."""
    toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts"), str(Path(toolkit, "bin"))])


@contextmanager
def _build_environment() -> Iterator[None]:
    import psutil

    jobs = max(1, min(os.cpu_count() or 1, psutil.virtual_memory().available // _BYTES_PER_COMPILER))
    wanted = {"PATH": _search_path(), "MAX_JOBS": os.environ.get("MAX_JOBS") or str(jobs)}
    before = {name: os.environ[name] for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            os.environ.pop(name, None)
        os.environ.update(before)
