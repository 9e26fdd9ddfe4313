"""A small network on DINOv2's tokens that says what each is made of. `python -m tools.material_probe` fits it."""

from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float32
from scipy.special import softmax

FEATURES = "facebook/dinov2-small"
"""The model whose tokens it reads."""
TOKENS = 1400
KINDS = "matt", "glossy", "glass", "wheel", "hardware", "strap", "lamp", "eye", "nose", "mouth"
WEIGHTS = Path(__file__).with_name("probe.npz")

Belief = Float32[np.ndarray, "rows columns 4"]
"""How likely each token is matt material, glossy material, a fitting, or a feature, which may have any hue."""
MATT, GLOSSY, FITTING, FEATURE = range(4)
_GROUPS = np.eye(4, dtype=np.float32)[[MATT, GLOSSY, FEATURE, *[FITTING] * 3, *[FEATURE] * 4]]


def reads(width: int) -> bool:
    """Whether tokens of this width can be `FEATURES`'s."""
    return width == len(_layers()["first"])


def unpainted(belief: Belief) -> np.ndarray:
    """How likely each token is not the material."""
    return np.minimum(belief[..., FITTING] + belief[..., FEATURE], 1)


def believe(tokens: np.ndarray, layers: dict[str, np.ndarray] | None = None) -> Belief:
    layers = layers or _layers()
    hidden = np.maximum(tokens @ layers["first"] + layers["first_bias"], 0)
    return softmax(hidden @ layers["second"] + layers["second_bias"], axis=-1) @ _GROUPS


@cache
def _layers() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
