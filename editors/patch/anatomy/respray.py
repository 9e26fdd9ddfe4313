"""One plain paint for another. It has no pattern to lay on: all of its look is in how it takes the light."""

import numpy as np

from editors.base import Tones

_STEPS = 12
_LEVELS = 1024
_STEEPEST = 3.0
"""How far contrast may be raised. Black paint has little, and more would show its noise."""
_TO_GREY = np.array([0.299, 0.587, 0.114], np.float32)


def is_plain(colours: np.ndarray) -> bool:
    """Whether most of these pixels have one hue, in whatever light."""
    hues = (colours + 0.1) / (colours + 0.1).sum(-1, keepdims=True)
    return bool(np.mean(np.linalg.norm(hues - np.median(hues, axis=0), axis=-1) < 0.09) > 0.72)


def tones_between(old: np.ndarray, new: np.ndarray) -> Tones:
    """The old paint's darkest pixels get the new one's darkest colour, and so on up; past those, black and white."""
    before, after = _graded(old) @ _TO_GREY, _graded(new)
    middle, steepness = np.median(before), np.ptp(after @ _TO_GREY) / (np.ptp(before) + 1e-3)
    before = middle + (before - middle) * max(1.0, steepness / _STEEPEST) + np.linspace(-0.01, 0.01, _STEPS)
    knots = np.r_[min(0, before[0] - 0.05), before, max(1, before[-1] + 0.2)]
    colours = np.vstack([0.2 * after[0], after, np.ones(3)])
    return np.column_stack([np.interp(np.linspace(0, 1, _LEVELS), knots, each) for each in colours.T]).astype(
        np.float32
    )


def _graded(colours: np.ndarray) -> np.ndarray:
    ordered = colours[np.argsort(colours @ _TO_GREY).repeat(1 + _STEPS // len(colours))]
    return np.array([each.mean(0) for each in np.array_split(ordered, _STEPS)])
