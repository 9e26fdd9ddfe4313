"""Where networks run, and in which precision."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from editors.errors import VisCtrlError, first_line, is_out_of_memory
from editors.networks import hardware
from editors.networks.turns import turn

_GET_TORCH = "Install the torch that pytorch.org/get-started names for this machine"


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")


def choose_compute(
    device: str | None = None, precision: str | None = None, say: Callable[[str], None] = lambda message: None
) -> Compute:
    """The named device and precision, or the best that works. `say` hears why a GPU that is present is passed over."""
    if device is None:
        device = next(iter(_gpus_present()), "cpu")
        if reason := _why_unusable(device):
            say(f"Running on the CPU, because {reason}.")
            device = "cpu"
    elif device != "cpu":
        _require(device)
    best = hardware.best_cpu_precision() if device == "cpu" else "float16"
    return Compute(torch.device(device), getattr(torch, precision or best))


def _gpus_present() -> list[str]:
    present = {
        "cuda": torch.cuda.is_available() or hardware.has_nvidia_card(),
        "mps": torch.backends.mps.is_available() or hardware.has_apple_gpu(),
    }
    return [kind for kind, there in present.items() if there]


def _require(device: str) -> None:
    kind, _, number = device.partition(":")
    present = _gpus_present()
    if kind not in present or (number and int(number) >= max(1, torch.cuda.device_count())):
        raise VisCtrlError(f"This machine has no device '{device}'. Use --device {' or '.join([*present, 'cpu'])}.")
    if reason := _why_unusable(device):
        raise VisCtrlError(f"Can't use --device {device}, because {reason}, or use --device cpu.")


def _why_unusable(device: str) -> str | None:
    """The cause and its fix. `is_available()` also holds for a card that this torch has no kernels for."""
    if device == "cpu":
        return None
    try:
        with turn(alone=device == "mps"):
            _run_a_kernel(device)
    except Exception as error:  # torch raises AssertionError, RuntimeError or its own, by the cause.
        return _explained(error, device)
    return None


def _run_a_kernel(device: str) -> None:
    # Reading the result waits for the kernel, whose failure would otherwise surface later.
    (torch.ones(1, device=device) + 1).item()


def _explained(error: Exception, device: str) -> str:
    reason = first_line(error).split(". ")[0]
    if is_out_of_memory(error):
        return "the GPU's memory is full. Close the programs that use it"
    if device == "mps":
        return f"torch can't use this Mac's GPU ({reason}). Update macOS"
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is a CPU-only build and can't use this machine's GPU. {_GET_TORCH}"
    if "no kernel image" in reason or "invalid device function" in reason:
        return f"torch {torch.__version__} has no kernels for this GPU, which is too old or too new. {_GET_TORCH}"
    if "driver" in reason.lower():
        return f"the GPU's driver does not suit torch {torch.__version__} ({reason}). Update the driver and restart"
    return f"torch can't run on the GPU ({reason}). Check it with nvidia-smi"
