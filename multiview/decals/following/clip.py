"""A place's sights through a clip."""

import cv2
import numpy as np

from editors.pixels.filters import pixel_grid, sample
from multiview.decals.following.fitting import fitted
from multiview.decals.following.patch import AFFINE, Patch, Pose, terms
from multiview.decals.following.shutter import SLOWEST, open_share
from multiview.decals.following.tracker import Tracker
from multiview.decals.sights import Sight, Site, pixels_of, values_at
from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Views
from multiview.running.run import Run

_MOST_BEND = 0.012
"""How far the paint may lie from a plane on average, as a share of its side."""
_TELLING_FRAMES = 9
"""The shutter is judged by so many of the fastest frames."""


class ClipSights:
    """Making it does the tracking."""

    def __init__(self, views: Views, run: Run, place: Site, span: range) -> None:
        self._views, self._place, self._patch = views, place, Patch.around(place.box)
        self._poses: dict[int, Pose] = {place.key: self._patch.rest}
        self._seen = run.store.scratch()
        sides = range(place.key + 1, span.stop), range(place.key - 1, span.start - 1, -1)
        with run.stage("track"):
            for side in filter(None, sides):
                tracker = Tracker(self._patch, views.frame(place.key), self._paint())
                for index in run.counting("track", side):
                    if self._step(tracker, index):
                        # It is recognised only once much of it shows, and had been coming out before that.
                        back, earlier = tracker.turned_back(), index - side.step
                        while earlier not in self._poses and self._step(back, earlier):
                            earlier -= side.step
            self._shutter = self._judged_shutter()

    def __call__(self, index: int) -> Sight | None:
        if index not in self._poses:
            return None
        patch, pose, smear = self._patch, self._steadied(index), self._shutter * self._velocity(index)
        outline = terms((pixels_of(self._place.box.padded(1), (16, 16)) - patch.centre) / patch.reach) @ pose
        low, high = outline.min((0, 1)).astype(int), outline.max((0, 1)).astype(int)
        margin = int((high - low).max() / 16 + np.abs(smear).max() / 2) + 4
        box = Box(*low.tolist(), *high.tolist()).padded(margin).clipped(self._views.size(index))
        if box.is_empty:
            return None
        if index == self._place.key:
            return Sight(box, pixels_of(box, box.size), np.ones(box.size[::-1], np.float32), tuple(smear))
        points = patch.found(pose, box)
        seen = sample(self._seen.get(index)["seen"] / np.float32(255), patch.pixels(points))
        return Sight(box, patch.centre + points * patch.reach, seen, tuple(smear))

    def _step(self, tracker: Tracker, index: int) -> bool:
        if step := tracker.step(self._views.frame(index)):
            self._poses[index] = step.pose
            self._seen.put(index, {"seen": to_frame(step.seen)})
        return step is not None

    def _paint(self) -> np.ndarray:
        patch, box = self._patch, self._place.box
        places = patch.centre + patch.points(pixel_grid(patch.size)) * patch.reach
        inside = (np.abs(places - patch.centre) <= np.divide(box.size, 2) + 1).all(-1)
        return inside & (values_at(self._place.region.astype(np.float32), box, places) > 0)

    def _steadied(self, index: int) -> Pose:
        """Bends are measured less surely than the rest, and would quiver."""
        pose = self._poses[index].copy()
        if index != self._place.key:
            near = [self._poses.get(each, pose) for each in (index - 1, index, index, index + 1)]
            pose[AFFINE:] = np.mean(near, axis=0)[AFFINE:]
            pose = self._stiffened(pose)
        return pose

    def _stiffened(self, pose: Pose) -> Pose:
        """Nearer to a plane in perspective. The paint keeps its shape where the surface under it creases or glints."""
        points = (pixels_of(self._place.box, (9, 9)).reshape(-1, 2) - self._patch.centre) / self._patch.reach
        design = terms(points)
        places = design @ pose
        if (plane := cv2.findHomography(points, places)[0]) is None:
            return pose
        flat = cv2.perspectiveTransform(points[None], plane)[0]
        most = _MOST_BEND * np.sqrt(
            abs(np.linalg.det(pose[1:AFFINE] / self._patch.reach[:, None] * self._place.box.size))
        )
        bend = np.sqrt(((places - flat) ** 2).sum(1).mean()) / most + 1e-6
        wanted = flat + np.tanh(bend) / bend * (places - flat)
        return fitted(points, wanted, np.full(len(points), 1e3), pose)

    def _velocity(self, index: int) -> np.ndarray:
        first, last = (each if each in self._poses else index for each in (index - 1, index + 1))
        return (self._poses[last][0] - self._poses[first][0]) / max(1, last - first)

    def _judged_shutter(self) -> float:
        speeds = {index: float(np.linalg.norm(self._velocity(index))) for index in self._poses}
        fastest = sorted(speeds, key=speeds.__getitem__)[-_TELLING_FRAMES:]
        side = min(self._place.box.size)
        shares = [
            open_share(self._views.frame(index), self._poses[index][0], side, self._velocity(index))
            for index in sorted(fastest)
            if speeds[index] > SLOWEST
        ]
        return float(np.median(shares)) if shares else 0.0
