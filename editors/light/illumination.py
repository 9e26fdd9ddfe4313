"""How brightly, and in which colour, a whole picture is lit."""

import numpy as np

from editors.light.linear import brightness, strongest, to_linear, weakest
from editors.pixels.filters import ramp, resize, scaled, size_of

_SIDE = 160
_WELL_EXPOSED = 0.6
"""The brightest things in a well-exposed picture reach this, in linear light."""
_DIMMEST = 0.15
"""Below this a picture more likely holds nothing white than has so little light."""
_WARM = np.array([0.6, 0.08, -0.8], np.float32)
"""The direction, in logarithms of the channels, in which daylight turns into lamplight."""
_WARMTH_RANGE = -0.2, 0.45
_WARMTH_BELIEVED = 0.8
"""The palest things may be cream or pale blue themselves, the more likely the better the picture is exposed."""


def illumination(picture: np.ndarray) -> np.ndarray:
    """The linear colour in which white paint would show, where it is lit. It is judged by the palest things in view."""
    stride = max(picture.shape) // (4 * _SIDE) + 1
    small = resize(
        np.ascontiguousarray(picture[::stride, ::stride]), scaled(size_of(picture), min(1, _SIDE / max(picture.shape)))
    )
    linear = to_linear(small / np.float32(255) if small.dtype == np.uint8 else small).reshape(-1, 3)
    level = np.clip(np.quantile(strongest(linear), 0.995) / _WELL_EXPOSED, _DIMMEST, 1)
    pale = weakest(linear)
    logs = np.log(linear[pale >= np.quantile(pale, 0.95)].mean(0) + 0.01)
    logs -= logs.mean()
    warmth = logs @ _WARM
    # No lamp is green or purple, or as red as a red wall: such a cast is the things' own colour.
    is_light = ramp(np.linalg.norm(logs - warmth * _WARM), 0.3, 0.15) * ramp(abs(warmth), 1.4, 0.9)
    tint = np.exp(_WARMTH_BELIEVED * (1 - level / 2) * is_light * np.clip(warmth, *_WARMTH_RANGE) * _WARM)
    return (level * tint / brightness(tint)).astype(np.float32)
