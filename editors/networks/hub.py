"""What transformers' models share: reading their weights, and the pixels that they expect."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from editors.base import Picture
from editors.networks.devices import Compute

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


def pretrained(kind: Any, folder: Path, compute: Compute, **options: Any) -> Any:
    """The model in this folder, ready to run."""
    model, report = kind.from_pretrained(
        folder, dtype=compute.dtype, use_safetensors=True, local_files_only=True, output_loading_info=True, **options
    )
    # transformers would fill them at random, and only warn.
    if missing := report["missing_keys"]:
        raise ValueError(f"it is no {type(model).__name__}: {len(missing)} of the weights are missing")
    return model.to(compute.device).eval()


def imagenet_pixels(picture: Picture, compute: Compute) -> torch.Tensor:
    """A batch of one, as DINOv2 and SAM expect it."""
    pixels = torch.from_numpy((picture - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
    return pixels.permute(2, 0, 1)[None].to(compute.device, compute.dtype)
