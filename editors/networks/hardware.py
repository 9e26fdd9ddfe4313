"""What can be told about this machine's processors without importing torch, which takes seconds."""

import ctypes
import os
import platform
import subprocess
import sys
from functools import cache
from pathlib import Path

_NVIDIA_SMI_SECONDS = 10


def may_have_gpu() -> bool:
    """False only where there is no driver that torch could use."""
    if sys.platform == "darwin" or Path("/dev/kfd").exists():  # Metal, and AMD's ROCm.
        return True
    for driver in ("nvcuda.dll", "amdhip64_6.dll", "amdhip64_7.dll") if os.name == "nt" else ("libcuda.so.1",):
        try:
            ctypes.CDLL(driver)
        except OSError:
            continue
        return True
    return False


def has_nvidia_card() -> bool:
    """Whether the driver lists a card that the user has not hidden, whatever torch makes of it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=_NVIDIA_SMI_SECONDS).stdout
    except OSError, subprocess.TimeoutExpired:
        return False
    # After a driver's update it lists nothing until the machine restarts.
    return listing.startswith(b"GPU ") or b"version mismatch" in listing


def has_apple_gpu() -> bool:
    return sys.platform == "darwin" and platform.machine() == "arm64"


def best_cpu_precision() -> str:
    """bfloat16 is slower than float32 without instructions for it, and on Intel's processors without AMX."""
    is_amd = has_instructions("sse4a")
    return "bfloat16" if has_instructions("avx512bf16" if is_amd else "amx-bf16") else "float32"


@cache
def has_instructions(name: str) -> bool:
    """Whether this is an x86 processor with an extension, by LLVM's name for it."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get(name))
