"""Which way is up in a splat file. Few files say, and a floor tells it better than those that do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenes.splats.camera import Point


class Habit(NamedTuple):
    """One way in which tools lay a scene."""

    up: Point
    share: float
    """Of the files that name no axis; a guess."""
    pitch: float
    """The deviation of true up from this one, about x, in degrees."""
    roll: float


_HABITS = (
    # COLMAP keeps the axes of one of the photos, and people pitch a camera more than they roll it.
    Habit(np.array([0.0, -1, 0]), 0.6, 25, 10),
    # nerfstudio, instant-ngp and Blender, and then tools for games. They level the scene by its cameras.
    Habit(np.array([0.0, 0, 1]), 0.3, 8, 8),
    Habit(np.array([0.0, 1, 0]), 0.1, 8, 8),
)
_NAMED_TILT = 20
"""A file names only the nearest axis."""
_FLOORS = 0.75
"""The share of the planes beside an object that are floors or tables. The rest are walls."""
_SLOPES = 0.002
"""The likelihood, for each steradian, of a plane that is neither."""
_UNEVEN = math.radians(3)
"""The deviation of a fitted floor from level, or of a wall from plumb."""
_STEPS = np.linspace(-3, 3, 61)
"""The tilts that are tried, in deviations."""


def find_up(named: Point | None, normals: Sequence[Point]) -> Point:
    """The likeliest way up, given the normals of the planes beside the object, the largest first."""
    habits = _HABITS if named is None else [Habit(named, 1, _NAMED_TILT, _NAMED_TILT)]
    ups, odds = max((_posterior(habit, normals) for habit in habits), key=lambda each: each[1].sum())
    up = ups[odds.argmax()]
    return next((normal for normal in normals if normal @ up > math.cos(3 * _UNEVEN)), up)


def _posterior(habit: Habit, normals: Sequence[Point]) -> tuple[np.ndarray, np.ndarray]:
    """Ways up around the habit's, and how likely each is."""
    right = np.eye(3)[int(abs(habit.up[0]) > 0.5)]
    first, second = (each.reshape(-1, 1) for each in np.meshgrid(_STEPS, _STEPS))
    pitch, roll = np.radians(habit.pitch * first), np.radians(habit.roll * second)
    ups = np.cos(roll) * (np.cos(pitch) * habit.up + np.sin(pitch) * np.cross(right, habit.up)) + np.sin(roll) * right
    odds = habit.share * np.exp(-(first**2 + second**2)[:, 0] / 2)
    for normal in normals:
        angles = np.arccos((ups @ normal).clip(-1, 1))
        as_floor = _bell(angles) * _bell(np.zeros(1))
        as_wall = _bell(angles - math.pi / 2) / (2 * math.pi)
        odds = odds * (_FLOORS * as_floor + (1 - _FLOORS) * as_wall + _SLOPES)
    return ups, odds


def _bell(errors: np.ndarray) -> np.ndarray:
    return np.exp(-((errors / _UNEVEN) ** 2) / 2) / (math.sqrt(2 * math.pi) * _UNEVEN)
