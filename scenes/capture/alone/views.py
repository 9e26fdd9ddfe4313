"""Cameras around a scene's object that see it whole, with no wall or floater in the way."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np
import torch

from editors.errors import VisCtrlError
from scenes.capture.alone.aim import Aim
from scenes.capture.alone.probe import Probe
from scenes.capture.alone.seen_from import attention
from scenes.capture.alone.staging import Stage, find_stage
from scenes.capture.alone.upright import find_up
from scenes.capture.shots import MIN_VIEWS
from scenes.splats.camera import Camera, Point, Similarity
from scenes.splats.gaussians import Splats
from scenes.splats.paths import ball_around, framing_distance, orbit

_RINGS = ((15, 16), (55, 8), (-25, 8))
"""Elevations in degrees, and the views at each."""
_MORE_RINGS = ((15, 32), (35, 24), (55, 16), (-5, 24), (-25, 16))
_MOST = 0.75
"""Unless this share of the usual views is clear, they are chosen from the further rings."""
_WIDEST_STEP = math.radians(30)
_VIEWS, _FEWEST_VIEWS = sum(count for _, count in _RINGS), 16
"""Where only some sides are open, there are fewer in proportion."""
_NEARER = (0.78, 0.6)
"""The distances that are tried in a tight place, as shares of that at which a normal lens shows the object whole."""
_WORTH_NEARING = 1.2
"""How many times as many clear views make up for a wider lens."""
_GRAZING = math.radians(10)
"""The least angle between a plane and the line of sight to the object's foot on it."""
_UNSEEN = 0.7
"""The `attention` below which a side is taken to have had no photos."""
_CLEAR, _BLOCKED = 0.9, 0.5
_ENOUGH = 8
"""Where fewer views are clear, this many of the clearest set the standard."""
_LEAST_LEAN = 0.1
"""The mean of the lines of sight is shorter than this where the photos went all round, and no side is the front."""
_FRONT_ELEVATION = math.radians(20)


class Found(NamedTuple):
    cameras: list[Camera]
    """The first faces the object's front."""
    turn: list[Camera]
    """A level move around the object, as far as the way is clear."""
    aim: Aim
    """What gives these again."""


class _Choice(NamedTuple):
    """The cameras at one distance that may see the object."""

    distance: float
    cameras: list[Camera]
    clearness: np.ndarray
    tried: int

    @property
    def worth(self) -> float:
        """Roughly the share of the views that are clear, but never flat, so that fog beats worse fog."""
        return float(np.sum(self.clearness**8)) / self.tried


def find_views(splats: Splats, named_up: Point | None, aim: Aim, side: int) -> Found:
    splats = _drawable(splats)
    wanted = None if aim.look_at is None else np.array(aim.look_at)
    stage = find_stage(splats, wanted)
    up = find_up(named_up, stage.planes).round(3) if aim.up is None else np.array(aim.up)
    centre, radius = ball_around(stage.subject)
    if wanted is not None and np.linalg.norm(wanted - centre) > radius:
        # A place away from every object is shown at the scale of the nearest.
        stage = replace(stage, subject=stage.subject.moved(Similarity(offset=wanted - centre)))
    # What is found is rounded, so that it can be typed.
    digits = 2 - math.floor(math.log10(radius))
    centre, radius = ball_around(stage.subject, centre.round(digits) if wanted is None else wanted)

    def choice_at(distance: float) -> _Choice:
        usual, more = (orbit(stage.subject, up, rings, side, centre, distance) for rings in (_RINGS, _MORE_RINGS))
        probe = Probe(splats.with_degree(0), stage.planes, centre, radius, usual[0])
        for cameras in usual, more:
            allowed = _allowed(cameras, stage, centre)
            choice = _Choice(distance, allowed, np.array([probe.clearness(each) for each in allowed]), len(cameras))
            if (choice.clearness > _CLEAR).sum() >= _MOST * len(cameras):
                break
        return choice

    best = choice_at(aim.distance or round(framing_distance(radius), digits))
    for share in () if aim.distance else _NEARER:
        if _WORTH_NEARING * best.worth < len(best.cameras) / best.tried:
            nearer = choice_at(round(share * framing_distance(radius), digits))
            best = nearer if nearer.worth > _WORTH_NEARING * best.worth else best
    standard = _CLEAR * min(np.sort(best.clearness)[-_ENOUGH:], default=0)
    is_usable = best.clearness > max(standard, _BLOCKED)
    usable = list(compress(best.cameras, is_usable))
    found = Aim.of(centre + 0.0, best.distance, up + 0.0)
    if len(usable) < MIN_VIEWS:
        middle = " ".join(f"{each:.3g}" for each in splats.means.median(dim=0).values.tolist())
        raise VisCtrlError(
            f"With {found.as_flags()}, the views are blocked or show nothing. Give --look-at a point in the object, "
            f"and a --distance at which the scene is open. The middle of the Gaussians is {middle}."
        )
    up = up / np.linalg.norm(up)
    first = 0 if stage.is_cut_out else _front(usable, best.clearness[is_usable], stage.subject, up)
    count = max(_FEWEST_VIEWS, _VIEWS * len(usable) // best.tried)
    return Found(_spread(usable, first, count), _longest_turn(usable, up), found)


def _drawable(splats: Splats) -> Splats:
    shapes = [splats.means, splats.scales.exp(), splats.quats, splats.opacities.sigmoid()]
    sound = torch.cat(shapes, dim=1).sum(dim=1).isfinite()
    if not sound.any():
        raise VisCtrlError("None of the scene's Gaussians has a finite place and shape. Export it again.")
    return splats if sound.all() else splats[sound]


def _allowed(cameras: Sequence[Camera], stage: Stage, centre: Point) -> list[Camera]:
    """Those on a side that was captured. A render can't tell: a wall has a hole where the object hid it."""
    if stage.is_cut_out:
        # Its viewers go all the way round.
        return list(cameras)
    allowed = np.ones(len(cameras), bool)
    for plane in stage.planes:
        from_foot = np.array([each.position for each in cameras]) - centre + plane.heights(centre) * plane.normal
        allowed &= from_foot @ plane.normal > math.sin(_GRAZING) * np.linalg.norm(from_foot, axis=1)
    seen = allowed & (attention(stage.subject, np.array([each.axes[2] for each in cameras])) > _UNSEEN)
    return list(compress(cameras, seen if seen.sum() >= _ENOUGH else allowed))


def _front(cameras: Sequence[Camera], clearness: np.ndarray, subject: Splats, up: Point) -> int:
    """A clear camera in the middle of the sides that were photographed, a little above the object."""
    sights = np.array([camera.axes[2] for camera in cameras])
    level = sights - np.outer(sights @ up, up)
    lean = np.average(level, axis=0, weights=attention(subject, sights))
    if np.linalg.norm(lean) < _LEAST_LEAN:
        return 0
    return int((clearness + sights @ (lean / np.linalg.norm(lean) - math.tan(_FRONT_ELEVATION) * up)).argmax())


def _spread(cameras: Sequence[Camera], first: int, count: int) -> list[Camera]:
    """At most so many, far apart, in their order from the first on."""
    sights, chosen = np.array([camera.axes[2] for camera in cameras]), [first]
    while len(chosen) < min(count, len(cameras)):
        chosen.append(int((sights @ sights[chosen].T).max(axis=1).round(9).argmin()))
    return [cameras[index] for index in sorted(chosen, key=lambda index: (index - first) % len(cameras))]


def _longest_turn(cameras: Sequence[Camera], up: Point) -> list[Camera]:
    """The longest run of neighbours on one ring. Between others, the way may lead through a wall."""
    runs = [[cameras[0]]]
    for _, grouped in groupby(cameras, key=lambda camera: round(camera.axes[2] @ up, 6)):
        ring = list(grouped)
        gaps = [at for at, camera in enumerate(ring) if camera.axes[2] @ ring[at - 1].axes[2] < math.cos(_WIDEST_STEP)]
        ends = pairwise([*gaps, gaps[0] + len(ring)]) if gaps else [(0, len(ring) + 1)]
        runs += [(2 * ring)[start:end] for start, end in ends]
    longest = max(runs, key=len)
    return longest if len(longest) >= MIN_VIEWS else []
