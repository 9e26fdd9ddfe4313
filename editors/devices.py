"""Where networks run, and in which precision."""

from dataclasses import dataclass

import torch

from editors.errors import VisCtrlError


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype


def choose_compute(device: str | None = None, precision: str | None = None) -> Compute:
    """The named device and precision, or the best present."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    device = device or next(kind for kind, there in present.items() if there)
    kind, _, number = device.partition(":")
    if not present.get(kind) or (number and int(number) >= max(1, torch.cuda.device_count())):
        choices = " or ".join(name for name, there in present.items() if there)
        raise VisCtrlError(f"This machine has no device '{device}'. Use --device {choices}.")
    return Compute(torch.device(device), getattr(torch, precision) if precision else _best_dtype(kind))


def _best_dtype(kind: str) -> torch.dtype:
    if kind != "cpu":
        return torch.float16
    # Without native instructions bfloat16 is emulated, and slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
