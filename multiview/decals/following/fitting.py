"""From two pictures of a patch to the points that they share, and from those to its pose."""

from typing import NamedTuple

import cv2
import numpy as np

from editors.pixels.filters import blur
from multiview.decals.following.patch import AFFINE, Pose, terms
from multiview.pictures.views import Frame

_WINDOW = 15
_ROUND_TRIP = 1.0
"""How many pixels from its start a point may end, once followed there and back."""
_AGREEMENT = 1.5
"""How many pixels a point may stray from the motion of the rest."""
_TRIALS = 96
_GRAIN = 6.0
"""In grey levels. Fainter texture than this is mostly noise, and is not raised to full contrast."""
_STEADINESS = 0.5
"""How many points' worth of evidence it takes to change the patch's shape from one frame to the next."""
_STIFFNESS = 5.0
"""And to bend it."""


class Matches(NamedTuple):
    """In the patch's own pixels."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    """0 for a point that was not found, or that moved unlike the rest."""


def texture(picture: Frame) -> np.ndarray:
    """Detail at an even contrast, which a change of light leaves as it is."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = grey - blur(grey, 5)
    return np.clip(128 + 56 * detail / (np.sqrt(blur(detail * detail, 5)) + _GRAIN), 0, 255).astype(np.uint8)


def matched(first: np.ndarray, second: np.ndarray, starts: np.ndarray, weights: np.ndarray, levels: int) -> Matches:
    """Lucas and Kanade's flow between two textures, checked there and back and against one affine motion."""
    options = {"winSize": (_WINDOW, _WINDOW), "maxLevel": levels, "minEigThreshold": 2e-4}
    ends, there, _ = cv2.calcOpticalFlowPyrLK(first, second, starts, None, **options)
    returns, back, _ = cv2.calcOpticalFlowPyrLK(second, first, ends, None, **options)
    weights = weights * (there & back)[:, 0] * (np.linalg.norm(returns - starts, axis=1) < _ROUND_TRIP)
    return Matches(starts, ends, weights * _agreeing(starts, ends, weights))


def _agreeing(starts: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """RANSAC, in which a point's vote is its weight."""
    if np.count_nonzero(weights) < 4:
        return np.zeros_like(weights)
    design, moves = np.column_stack([np.ones(len(starts)), starts - starts.mean(0)]), ends - starts
    chosen = np.random.default_rng(0).choice(len(starts), (_TRIALS, 4), p=weights / weights.sum(dtype=float))
    across = design[chosen].swapaxes(1, 2)
    # The ridge settles points in a line, and favours the more rigid of two motions.
    motions = np.linalg.solve(across @ design[chosen] + np.diag([0, 20, 20]), across @ moves[chosen])
    strays = ((design @ motions - moves) ** 2).sum(-1) / _AGREEMENT**2
    best = strays[(1 / (1 + strays) @ weights).argmax()]
    return np.maximum(1 - best / 6, 0) ** 2


def fitted(points: np.ndarray, places: np.ndarray, weights: np.ndarray, expected: Pose) -> Pose:
    """The pose that takes points of the patch to their places, and is otherwise as expected."""
    design = terms(points)
    doubts = np.full(len(expected), _STIFFNESS)
    doubts[:AFFINE] = 1e-3, _STEADINESS, _STEADINESS
    across = design.T * weights
    change = np.linalg.solve(across @ design + np.diag(doubts), across @ (places - design @ expected))
    return (expected + change).astype(np.float32)
