"""nerfstudio's schedulers leave numpy numbers in checkpoints, and torch.load refuses those unless they are listed."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch

_scalar = np.float64(0).__reduce__()[0]
NUMBERS: list[Any] = [(_scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
NUMBERS += [np.dtype, np.dtypes.Float64DType, np.dtypes.Float32DType]
_listing = threading.Lock()


def load_plain(checkpoint: Path) -> Any:
    """A checkpoint as plain data. torch's list of what it may load is left as it was."""
    with _listing:
        # On leaving, torch strikes out all that it was given, even what others had listed before.
        listed = torch.serialization.get_safe_globals()
        with torch.serialization.safe_globals([each for each in NUMBERS if each not in listed]):
            return torch.load(checkpoint, map_location="cpu", weights_only=True)
