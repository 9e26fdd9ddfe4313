"""There need be no GPU: each fault is simulated by what torch and the driver report when it is real."""

import os
import subprocess
import sys

import pytest
import torch

from editors.errors import VisCtrlError
from editors.networks import devices, hardware
from editors.networks.devices import choose_compute

FAULTS = [
    (False, AssertionError("Torch not compiled with CUDA enabled"), "CPU-only build"),
    (
        True,
        RuntimeError("The NVIDIA driver on your system is too old (found version 11040). Please"),
        "Update the driver",
    ),
    (
        True,
        RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore"),
        "too old or too",
    ),
    (True, torch.OutOfMemoryError("CUDA error: out of memory"), "memory is full"),
    (True, RuntimeError("CUDA error: unspecified launch failure"), "unspecified launch failure"),
]


@pytest.fixture
def card(tmp_path, monkeypatch):
    """A card that the driver lists and torch does not."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: NVIDIA GeForce GTX 1080 (UUID: GPU-0)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "has_apple_gpu", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.parametrize(("built", "error", "reason"), FAULTS)
def test_a_gpu_that_torch_can_not_use_is_explained_in_one_line(card, monkeypatch, built, error, reason):
    def fail(device):
        raise error

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(devices, "_run_a_kernel", fail)
    said = []
    assert choose_compute(say=said.append) == choose_compute("cpu", say=said.append)
    assert len(said) == 1 and reason in said[0] and "\n" not in said[0]
    with pytest.raises(VisCtrlError, match=reason):
        choose_compute("cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="the kernel must really fail")
def test_is_available_is_not_trusted(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    said = []
    assert choose_compute(say=said.append).device.type == "cpu"
    assert said[0].startswith("Running on the CPU, because")


def test_a_card_that_works_is_used_and_a_hidden_one_is_not_mentioned(card, monkeypatch):
    monkeypatch.setattr(devices, "_run_a_kernel", lambda device: None)
    assert choose_compute(say=pytest.fail) == devices.Compute(torch.device("cuda"), torch.float16)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_compute(say=pytest.fail).device.type == "cpu"
    with pytest.raises(VisCtrlError, match="no device 'cuda'"):
        choose_compute("cuda")


def test_the_key_of_a_cpu_run_needs_no_torch_and_is_what_torch_then_gets():
    device = "'cpu'" if hardware.may_have_gpu() else None
    code = (
        "import sys; from multiview.running.run import Run; from multiview.settings import Settings\n"
        f"print(*Run(Settings(device={device}), None).compute_key, 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["cpu", choose_compute("cpu").precision, "False"]
