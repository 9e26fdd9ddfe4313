"""A small network on DINOv2's tokens that says what each is made of. `python -m tools.material_probe` fits it."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float32
from scipy.special import softmax

from editors.base import Mask, Matte
from editors.pixels.filters import blur, ramp, resize, size_of

FEATURES = "facebook/dinov2-small"
"""The model whose tokens it reads."""
TOKENS = 1400
KINDS = "coat", "cloth", "glossy", "glass", "wheel", "hardware", "strap", "lamp", "eye", "nose", "mouth"
WEIGHTS = Path(__file__).with_name("probe.npz")

Belief = Float32[np.ndarray, "rows columns 5"]
"""How likely each token is fur, feathers or skin; cloth; glossy; a fitting; or a feature, which has any hue."""
COAT, CLOTH, GLOSSY, FITTING, FEATURE = range(5)
_GROUPS = np.eye(5, dtype=np.float32)[[COAT, CLOTH, GLOSSY, FEATURE, *[FITTING] * 3, *[FEATURE] * 4]]


def reads(width: int) -> bool:
    """Whether tokens of this width can be `FEATURES`'s."""
    return width == len(_layers()["first"])


def unpainted(belief: Belief) -> np.ndarray:
    """How likely each token is not the material."""
    return np.minimum(belief[..., FITTING] + belief[..., FEATURE], 1)


def without_printed_faces(belief: Belief) -> Belief:
    """Eyes in the middle of cloth are a print."""
    around = blur(belief[..., :FITTING].copy(), 4.0)
    printed = belief[..., FEATURE] * ramp(around[..., CLOTH] / (around.sum(-1) + 1e-6), 0.6, 0.8)
    return belief + printed[..., None] * (np.eye(5, dtype=np.float32)[CLOTH] - np.eye(5, dtype=np.float32)[FEATURE])


def faces(belief: Belief, mask: Mask) -> Matte:
    """Where a matt thing may have eyes, a nose or a mouth, even too small or too shut to outline."""
    inside = resize(mask.astype(np.float32), size_of(belief)) > 0.7
    likely = ramp(belief[..., FEATURE] * inside, 0.06, 0.25)
    return resize(likely, size_of(mask), cv2.INTER_CUBIC).clip(0, 1)


def believe(tokens: np.ndarray, layers: dict[str, np.ndarray] | None = None) -> Belief:
    layers = layers or _layers()
    hidden = np.maximum(tokens @ layers["first"] + layers["first_bias"], 0)
    return softmax(hidden @ layers["second"] + layers["second_bias"], axis=-1) @ _GROUPS


@cache
def _layers() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
