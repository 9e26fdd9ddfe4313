"""Following a subject with SAM in as few frames as its motion allows. Optical flow carries the mask between them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import blur, pixel_grid, resize, sample, scaled, size_of
from editors.pixels.flow import dense_flow
from multiview.finders.passers import Passers
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.matting.band import signed_depth
from multiview.pictures.views import Frame

if TYPE_CHECKING:
    from multiview.finders.follower import Follower

Sight = tuple[Frame, Mask]

_EXTENT = 240
"""The subject's size, as the side of a square of its area, at which outlines are carried."""
_MOST_PIXELS = 480 * 480
_WAVER = 4.0
"""In those pixels, how far apart two outlines may be and still be one. SAM's own wavers as much."""
_LEAP = 3
"""Frames."""
_DISPUTED = 0.024
"""The share of the subject about which the two ends of a leap may disagree beyond that. Flow drags an outline the
opposite way from each end, so that up to here their mean is as good as SAM's mask."""


class Leaps:
    def __init__(self, follower: "Follower", known: Sequence[Sight]) -> None:
        """`known` are the frames that the follower started from."""
        self._follower, self._passers, self._last = follower, Passers(known), known[-1]
        self.reach = 1
        """How many frames it is worth handing to `follow` next."""

    def follow(self, frames: Sequence[Frame]) -> list[Mask]:
        """The subject in the next frames, which have no cut between them."""
        before, after = self._last, (frames[-1], self._follower.follow(frames[-1]))
        masks = []
        for step, frame in enumerate(frames[:-1], 1):
            if (mask := _between(before, after, frame, step / len(frames))) is None:
                # What moved too far for the flow, SAM may have let go of too, and it would remember that.
                self._follower.take_back()
                singly = [self.follow([each])[0] for each in frames]
                self.reach = 1
                return singly
            masks.append(mask)
        # After a single step: would flow alone have found that mask?
        is_calm = bool(masks) or _between(before, after, after[0], 1, _DISPUTED / 2) is not None
        self._last, self.reach = after, _LEAP if is_calm else 1
        return [self._passers.without(*each) for each in zip(frames, [*masks, after[1]], strict=True)]

    def forget(self) -> None:
        """As after a cut."""
        self._follower.forget()
        self._passers.forget()


def _between(before: Sight, after: Sight, frame: Frame, along: float, tolerance: float = _DISPUTED) -> Mask | None:
    """The mask in a frame that is this share of the way, or None if the two ends disagree about it."""
    if not (before[1].shape == after[1].shape == frame.shape[:2] and before[1].any() and after[1].any()):
        return None
    box = Box.around(before[1]).union(Box.around(after[1]))
    window = box.padded(max(box.size) // 12 + 4).clipped(size_of(frame))
    scale = min(1, _EXTENT / np.sqrt(np.count_nonzero(after[1])), np.sqrt(_MOST_PIXELS / np.prod(window.size)))
    size = scaled(window.size, scale)
    early, late = (_depth_in(frame, each, window, size) for each in (before, after))
    disputed = ((early > 0) != (late > 0)) & (np.abs(early - late) > _WAVER)
    if np.count_nonzero(disputed) > tolerance * np.count_nonzero(late > 0):
        return None
    depth = resize(blur(early + np.float32(along) * (late - early), 0.6), window.size, cv2.INTER_CUBIC)
    return reframe(depth > 0, window, Box(0, 0, *size_of(frame)))


def _depth_in(frame: Frame, known: Sight, window: Box, size: tuple[int, int]) -> Matte:
    """The distance from the known outline, carried into the frame."""
    depth = signed_depth(resize(known[1][window.slices], size))
    if frame is known[0]:
        return depth
    greys = (cv2.cvtColor(resize(each[window.slices], size), cv2.COLOR_RGB2GRAY) for each in (frame, known[0]))
    return sample(depth, pixel_grid(size) + dense_flow(*greys))
