"""Following a patch from frame to frame, and back onto its key frame so that it does not drift."""

from copy import copy
from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import blur, grow, pixel_grid, resize, sample, scaled, size_of
from multiview.decals.following import covering
from multiview.decals.following.fitting import Matches, fitted, matched, texture
from multiview.decals.following.patch import AFFINE, Patch, Pose, Shown, terms
from multiview.pictures.views import Frame

_GRID = 13
_BESIDE = 0.3
"""The vote of a point beside the paint, which may be on another thing."""
_SEARCH_SIDE = 40
"""The patch's side while it is searched for."""
_NEAR, _FAR = 2, 12
"""How many patches away it is searched for: while it is followed, and once it is lost."""
_ANCHORED = 0.15, 0.5
"""The shares of the points, found again from the key frame, between which that goes from unheeded to decisive."""
_RELAXING = 0.9
"""The share of its bend that a patch keeps from one frame to the next, unless points hold it there."""
_TURNING = 0.06
"""A patch that turned by so many radians in a step is also expected to go on doing that."""
_GOOD = 1.4
"""A fit's share of points plus its correlation. One below this is tried again from where it ended."""
_LEAST_SEEN = 0.12
_ALIKE, _RECOGNISED = 0.25, 0.6
"""The correlation of textures at which a patch is still followed, and at which a lost one is taken to be back."""
_LEAP = 0.8, 1.6
"""The leaps between which a patch goes from being followed to having to be recognised."""
_SURPRISE = 0.2
"""What a leap of 1 takes off a fit."""
_PLAIN = 6.0
"""A texture that deviates less than this has nothing to be recognised by."""
_MOST_STRAIN, _MOST_SLANT = 0.4, 6
"""As a logarithm from one frame to the next, and as a ratio of its sides in all."""


@dataclass(frozen=True)
class Step:
    pose: Pose
    seen: Matte
    """In the patch's own pixels."""


class Tracker:
    """It is given the frames on one side of the key frame, in turn."""

    def __init__(self, patch: Patch, key: Frame, paint: Mask) -> None:
        """`paint` is where the paint is in the patch."""
        self._patch, self._paint = patch, paint
        self._terms = terms(patch.points(pixel_grid(patch.size)))
        self._pose, self._velocity = patch.rest, np.zeros(2, np.float32)
        self._turn = 0.0
        """How far the last step turned it, in radians."""
        shown, places = Shown(key, patch), self._terms @ patch.rest
        self._memory = shown.at(places)
        """Each part as it was last seen."""
        self._last_whole = self._pose, self._memory
        self._key_texture, self._key_tones = texture(self._memory), covering.tones(self._memory)
        self._in_key = shown.holds(places)
        self._hidden, self._is_lost = ~self._in_key, False
        line = np.linspace(-0.88, 0.88, _GRID, dtype=np.float32)
        self._starts = patch.pixels(np.stack(np.meshgrid(line, line), -1).reshape(-1, 2))
        self._votes = _BESIDE + (1 - _BESIDE) * self._at_starts(blur(paint.astype(np.float32), 2))

    def step(self, frame: Frame) -> Step | None:
        """None where the patch is out of sight."""
        shown, known = Shown(frame, self._patch), texture(self._memory)
        usable = self._in_key if self._is_lost else ~grow(self._hidden, 3)
        votes = self._votes * self._at_starts(usable.astype(np.float32))
        tried = [self._followed(shown, known, guess, votes) for guess in self._guesses(shown)]
        best = max(tried, key=lambda each: each[1])
        if best[1] < _GOOD:
            best = max(best, self._followed(shown, known, best[0], votes), key=lambda each: each[1])
        pose = best[0]
        pose = self._anchored(shown, known, pose, votes)
        places = self._terms @ pose
        picture, inside = shown.at(places), shown.holds(places)
        tones = covering.tones(picture)
        strange = np.minimum(
            covering.strangeness(tones, covering.tones(self._memory), ~self._hidden),
            covering.strangeness(tones, self._key_tones, ~self._hidden),
        )
        strange *= inside & self._in_key
        hidden = covering.covered(strange, self._paint, self._hidden)
        clear = ~hidden & inside & self._in_key
        share = float((clear & self._paint).sum() / max(1, int((self._paint & self._in_key).sum())))
        if not (self._is_plausible(pose) and self._shows(picture, known, clear, share, self._leap(pose))):
            # Its last glimpses were the least sure of its shape and its look.
            shape, self._memory = self._last_whole
            self._pose, self._is_lost = np.vstack([self._pose[:1] + self._velocity, shape[1:]]), True
            self._velocity, self._hidden = self._velocity * np.float32(_RELAXING), np.ones_like(hidden)
            return None
        if not self._is_lost:
            (a, b), (c, d) = self._change(pose)
            self._velocity, self._turn = pose[0] - self._pose[0], float(np.arctan2(b - c, a + d))
        self._pose, self._hidden, self._is_lost = pose, ~clear, False
        # The blurred edge of a thing in front must not be learnt as the surface.
        self._memory = np.where((inside & ~grow(hidden, 3))[..., None], picture, self._memory)
        if share > 1 - _LEAST_SEEN:
            self._last_whole = pose, self._memory
        return Step(pose, covering.uncovered_share(strange, hidden))

    def turned_back(self) -> "Tracker":
        """A tracker that goes the other way in time from here."""
        other = copy(self)
        other._velocity, other._turn = -self._velocity, -self._turn
        return other

    def _guesses(self, shown: Shown) -> list[Pose]:
        """Moving on, standing still, and wherever the frame looks most like it; each turning on or not."""
        shifts = [self._velocity]
        for shift in (np.zeros(2, np.float32), self._searched(shown)):
            if min(np.linalg.norm(shift - each) for each in shifts) > 0.04 * self._patch.reach.min():
                shifts.append(shift)
        guesses = [self._moved(shift) for shift in shifts]
        if abs(self._turn) > _TURNING:
            cosine, sine = np.cos(self._turn), np.sin(self._turn)
            turn = np.array([[cosine, sine], [-sine, cosine]], np.float32)
            guesses += [np.vstack([guess[:1], guess[1:] @ turn]) for guess in guesses]
        return guesses

    def _searched(self, shown: Shown) -> np.ndarray:
        size = self._patch.size
        wanted = resize(self._memory, scaled(size, min(1, _SEARCH_SIDE / np.sqrt(np.prod(size)))))
        step = np.divide(size, size_of(wanted))
        trim = min(size_of(wanted)) // 8
        matrix = self._patch.to_view(self._pose)
        cell = np.linalg.norm(matrix[:, :2] * step, axis=0).min()
        margin = int(min((_FAR if self._is_lost else _NEAR) * _SEARCH_SIDE, max(shown.size) / cell))
        matrix = np.column_stack([matrix[:, :2] * step, matrix @ [*((0.5 - margin) * step - 0.5), 1]])
        around = shown.through(matrix, (wanted.shape[1] + 2 * margin, wanted.shape[0] + 2 * margin))
        inner = blur(wanted, 0.7)[trim : len(wanted) - trim, trim : wanted.shape[1] - trim]
        best = cv2.minMaxLoc(cv2.matchTemplate(blur(around, 0.7), inner, cv2.TM_CCOEFF_NORMED))[3]
        return (matrix[:, :2] @ (np.array(best) - trim - margin)).astype(np.float32)

    def _followed(self, shown: Shown, known: np.ndarray, guess: Pose, votes: np.ndarray) -> tuple[Pose, float]:
        """A better pose than the guess, and how well it shows the patch."""
        matches = matched(known, texture(shown.at(self._terms @ guess)), self._starts, votes, levels=2)
        pose = self._fitted(guess, [matches], guess)
        likeness = _correlation(known, texture(shown.at(self._terms @ pose)), ~self._hidden | self._is_lost)
        oddness = self._strain(pose) + _SURPRISE * min(self._leap(pose), _LEAP[1])
        return pose, float(matches.weights.sum() / self._votes.sum()) + likeness - oddness

    def _anchored(self, shown: Shown, known: np.ndarray, pose: Pose, votes: np.ndarray) -> Pose:
        seen = texture(shown.at(self._terms @ pose))
        recent = matched(known, seen, self._starts, votes, levels=1)
        key = matched(self._key_texture, seen, self._starts, votes, levels=1)
        heed = np.interp(key.weights.sum() / max(votes.sum(), 1e-6), _ANCHORED, (0, 0.9))
        both = [recent._replace(weights=(1 - heed) * recent.weights), key._replace(weights=heed * key.weights)]
        relaxed = pose.copy()
        relaxed[AFFINE:] *= _RELAXING
        return self._fitted(pose, both, relaxed)

    def _fitted(self, taken_at: Pose, matches: list[Matches], expected: Pose) -> Pose:
        starts, ends, weights = (np.concatenate(each) for each in zip(*matches, strict=True))
        return fitted(self._patch.points(starts), terms(self._patch.points(ends)) @ taken_at, weights, expected)

    def _is_plausible(self, pose: Pose) -> bool:
        linear = pose[1:AFFINE] / self._patch.reach[:, None]
        longest, shortest = np.linalg.svd(linear, compute_uv=False)
        return bool(
            np.linalg.det(linear) > 0 and self._strain(pose) < _MOST_STRAIN and longest < _MOST_SLANT * shortest
        )

    def _change(self, pose: Pose) -> np.ndarray:
        return np.linalg.solve(self._pose[1:AFFINE], pose[1:AFFINE])

    def _strain(self, pose: Pose) -> float:
        """The logarithm of the most that a pose stretches or squeezes the last one."""
        return float(np.abs(np.log(np.linalg.svd(self._change(pose), compute_uv=False) + 1e-6)).max())

    def _shows(self, picture: Frame, known: np.ndarray, clear: Mask, share: float, leap: float) -> bool:
        """Whether the picture is of the patch. `share` of the paint is clear in it."""
        if share < (3 if self._is_lost else 1) * _LEAST_SEEN:
            return False
        # The outline of what covers it is texture too.
        judged = clear & ~grow(~clear, 4)
        if not judged.any() or known[judged].std() < _PLAIN:
            return leap < _LEAP[1] and (not self._is_lost or share > 1 - _LEAST_SEEN)
        seen = texture(np.where(clear[..., None], picture, self._memory))
        likeness = max(_correlation(each, seen, judged) for each in (known, self._key_texture))
        # The less of it there is to see, and the farther off it is, the more easily something else passes for it.
        doubt = max(self._is_lost, 1 - share, float(np.interp(leap, _LEAP, (0, 1))))
        return likeness > _ALIKE + doubt * (_RECOGNISED - _ALIKE)

    def _leap(self, pose: Pose) -> float:
        """How far a pose is from where the patch was heading, in halves of its side."""
        miss = np.linalg.norm(pose[0] - self._pose[0] - self._velocity)
        return float(miss / np.sqrt(abs(np.linalg.det(self._pose[1:AFFINE]))))

    def _moved(self, shift: np.ndarray) -> Pose:
        pose = self._pose.copy()
        pose[0] += shift
        return pose

    def _at_starts(self, values: Matte) -> np.ndarray:
        return sample(values, self._starts[None])[0]


def _correlation(first: np.ndarray, second: np.ndarray, where: Mask) -> float:
    one, other = (each[where] - np.float32(128) for each in (first, second))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))
