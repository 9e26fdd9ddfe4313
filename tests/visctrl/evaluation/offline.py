"""Keeps tests from fetching the weights of CLIP and LPIPS."""

import urllib.error

import open_clip
import pytest
import torch

from editors.networks.models import unload_models


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path):
    def unreachable(*_, **__):
        raise urllib.error.URLError("no route")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(torch.hub, "download_url_to_file", unreachable)
    monkeypatch.setattr(open_clip.pretrained, "hf_hub_download", unreachable)
    yield
    unload_models()
