"""Loading transformers models, with a failure that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch

from editors.base import Picture
from editors.devices import Compute
from editors.errors import VisCtrlError

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


@contextmanager
def loading(model: str, option: str) -> Iterator[None]:
    """Turn any failure to fetch or read a model into one line that names it and the option that replaces it."""
    from transformers.utils import logging

    # Loading a SAM 2.1 checkpoint for photos draws warnings that mean nothing to a user.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda make, args, options: make(*args, **options | {"disable": True}))
    try:
        yield
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise VisCtrlError(
            f"Can't load the model '{model}' ({reason}). Check the connection, or name another with {option}."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """A model or a config. The hub is asked only if it is not on this machine, which spares seconds on every start."""
    with suppress(OSError):
        return kind.from_pretrained(name, local_files_only=True, **options)
    return kind.from_pretrained(name, **options)


def imagenet_pixels(picture: Picture, compute: Compute) -> torch.Tensor:
    """A batch of one, as DINOv2 and SAM expect it."""
    pixels = torch.from_numpy((picture - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
    return pixels.permute(2, 0, 1)[None].to(compute.device, compute.dtype)
