"""Recognising a piece of the subject that an earlier key view showed, after it was hidden or turned away."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from editors.base import Matte
from editors.pixels.filters import blur, fill, grow, masked_blur, pixel_grid, ramp, resize, sample, size_of
from editors.pixels.flow import dense_flow
from multiview.carrying.motion.footage import Glimpse
from multiview.carrying.motion.links import Link, anchored, compare
from multiview.carrying.motion.mesh import Shift

_FEWEST_MATCHES = 6
_LEAST_GAIN = 0.02
"""The share of the subject that a recalled view must supply to be worth using."""


@dataclass(frozen=True)
class Memory:
    index: int
    glimpse: Glimpse
    born: Matte
    """For each cell, when its paint was made, counted in planned frames. The planner fills it in."""

    @cached_property
    def landmarks(self) -> tuple[np.ndarray, np.ndarray | None]:
        """SIFT points on the subject, in pixels of the glimpse's detail, and their descriptors."""
        where = resize(self.glimpse.mask, size_of(self.glimpse.detail)).view(np.uint8)
        points, descriptors = cv2.SIFT_create(400, contrastThreshold=0.015).detectAndCompute(self.glimpse.detail, where)
        return np.array([point.pt for point in points], np.float32).reshape(-1, 2), descriptors


def recall(here: Memory, earlier: list[Memory]) -> tuple[Link, Matte] | None:
    """The link to the key view with most paint older than this one's, and that paint's age.

    Older paint wins even over settled pixels: the first sliver to come out from behind a tree is too small to
    recognise and gets new paint, which is put right as soon as enough shows.
    """
    mask = here.glimpse.mask
    best, most = None, _LEAST_GAIN * np.count_nonzero(mask)
    for memory in earlier:
        if np.count_nonzero(mask & (here.born > memory.born.max())) < most:
            continue
        if (guess := _rough_map(here, memory)) is None:
            continue
        link = _align(here, memory, guess)
        born = sample(memory.born, here.glimpse.places(link.shift, memory.glimpse), cv2.INTER_NEAREST)
        gain = link.trust[mask & (born < here.born)].sum()
        if gain > most:
            best, most = (link, born), gain
    return best


def _rough_map(here: Memory, there: Memory) -> np.ndarray | None:
    (points, descriptors), (other_points, other_descriptors) = here.landmarks, there.landmarks
    if min(len(points), len(other_points)) < _FEWEST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(descriptors, other_descriptors, k=2)
    matches = np.array([(one.queryIdx, one.trainIdx) for one, two in pairs if one.distance < 0.8 * two.distance])
    if len(matches) < _FEWEST_MATCHES:
        return None
    affine, inliers = cv2.estimateAffinePartial2D(
        points[matches[:, 0]], other_points[matches[:, 1]], ransacReprojThreshold=6
    )
    if affine is None or inliers.sum() < _FEWEST_MATCHES or not 0.7 < np.hypot(*affine[0, :2]) < 2:
        return None
    return affine


def _align(here: Memory, there: Memory, affine: np.ndarray) -> Link:
    now, then = here.glimpse, there.glimpse
    pixels = pixel_grid(size_of(now.detail))
    remainder = dense_flow(now.alone, sample(then.alone, cv2.transform(pixels, affine)))
    moved = resize(cv2.transform(pixels + remainder, affine) - pixels, now.box.size) / 2
    shift: Shift = moved + np.subtract(then.box[:2], now.box[:2], dtype=np.float32)
    shift = anchored(now, then, shift, _recognised(now, then, shift))
    trust, gain = compare(now, then, shift)
    return Link(there.index, now.box, shift, blur(fill(trust * _recognised(now, then, shift), now.mask), 1.0), gain)


def _recognised(now: Glimpse, then: Glimpse, shift: Shift) -> Matte:
    """Where fine detail correlates. Being about equally bright is no proof of being the same piece."""
    first, second, shared = now.pair(then).compared(shift)
    moments = masked_blur(np.dstack([first * second, first * first, second * second]), shared, 5) + 2e-5
    return ramp(moments[..., 0] / np.sqrt(moments[..., 1] * moments[..., 2]), 0.6, 0.8) * grow(shared > 0.5, 4)
