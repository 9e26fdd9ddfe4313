"""Which way is up in a splat file. Few files say, and a floor tells it better than those that do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenes.capture.alone.staging import Plane
from scenes.splats.camera import Point


class Habit(NamedTuple):
    """One way in which tools lay a scene."""

    up: Point
    share: float
    """Of the files that name no axis; a guess."""
    tilt: float
    """How far true up tends to be from it, in radians."""


_HABITS = (
    # COLMAP keeps the axes of one of the photos, however that was pitched. Viewers take every file to be so.
    Habit(np.array([0.0, -1, 0]), 0.6, math.radians(22)),
    # nerfstudio, instant-ngp and Blender, and then tools for games. They level the scene.
    Habit(np.array([0.0, 0, 1]), 0.3, math.radians(7)),
    Habit(np.array([0.0, 1, 0]), 0.1, math.radians(7)),
)
_FLOORS = 0.75
"""The share of the planes beside an object that are floors or tables. The rest are walls."""
_SLOPES = 0.005
"""The likelihood, for each steradian, of a plane that is neither."""
_STEEPEST = math.radians(50)
"""The most that a floor is tilted in a file."""


def find_up(named: Point | None, planes: Sequence[Plane]) -> Point:
    """The named axis, or that of the habit under which the planes are likeliest, levelled by them."""

    def likelihood(habit: Habit) -> float:
        return habit.share * math.prod(_likelihood(plane.normal, habit) for plane in planes)

    up = max(_HABITS, key=likelihood).up if named is None else named
    if floors := [plane.normal for plane in planes if plane.normal @ up > math.cos(_STEEPEST)]:
        return floors[0]
    for wall in planes[:1]:
        if abs(wall.normal @ up) < math.cos(_STEEPEST):
            up = up - (wall.normal @ up) * wall.normal
    return up / np.linalg.norm(up)


def _likelihood(normal: Point, habit: Habit) -> float:
    """A floor's normal scatters about up, and a wall's about the horizon."""
    angle = math.acos(np.clip(normal @ habit.up, -1, 1))

    def bell(off: float) -> float:
        return math.exp(-((off / habit.tilt) ** 2) / 2) / (math.sqrt(2 * math.pi) * habit.tilt)

    return _FLOORS * bell(angle) * bell(0) + (1 - _FLOORS) * bell(angle - math.pi / 2) / (2 * math.pi) + _SLOPES
