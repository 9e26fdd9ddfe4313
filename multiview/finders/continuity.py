"""What motion says of a subject: a surface that was part of it, or plainly was not, stays so while it is in sight."""

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import blur, pixel_grid, ramp, resize, sample, size_of
from editors.pixels.flow import dense_flow
from multiview.pictures.geometry import Box
from multiview.pictures.views import Frame

SIDE = 256
"""At which a window is compared with the one before."""
_SAME_SURFACE = 16.0, 5.0
"""The difference in 8-bit levels at which a place is no longer, and is surely, what the flow says that it was."""
_GAINED, _LOST = np.float32(0.6), np.float32(0.25)
"""How far a frame's verdict moves a belief up, and down."""


class Continuity:
    """A belief from -1 to 1 about each place of the last window."""

    def __init__(self, frame: Frame, window: Box, belief: Matte) -> None:
        self._frame, self._window, self._belief = frame, window, belief

    @classmethod
    def sure(cls, frame: Frame, window: Box, mask: Mask) -> "Continuity":
        return cls(frame, window, 2 * resize(mask[window.slices].astype(np.float32), (SIDE, SIDE)) - 1)

    def expected(self, frame: Frame, window: Box) -> Matte:
        """The belief, moved into a window of the next frame; 0 where that shows something new."""
        if size_of(frame) != size_of(self._frame):
            return np.zeros((SIDE, SIDE), np.float32)
        now, before = (resize(each[window.slices], (SIDE, SIDE)) for each in (frame, self._frame))
        places = pixel_grid((SIDE, SIDE)) + dense_flow(
            *(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (now, before))
        )
        # An edge differs much from itself when it is half a pixel off.
        edges = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, None) // 6
        red, green, blue = cv2.split(cv2.subtract(cv2.absdiff(now, sample(before, places)), edges))
        trust = ramp(blur(cv2.max(cv2.max(red, green), blue).astype(np.float32), 1.5), *_SAME_SURFACE)
        size, corner, last_size, last_corner = np.array(
            [window.size, window[:2], self._window.size, self._window[:2]], np.float32
        )
        in_last = ((places + 0.5) * size + SIDE * (corner - last_corner)) / last_size - 0.5
        return trust * cv2.remap(self._belief, in_last, None, cv2.INTER_LINEAR)


def updated(expected: Matte, logits: Matte) -> Matte:
    """The belief after a frame's verdict."""
    verdict = np.tanh(resize(logits, (SIDE, SIDE)) / 2)
    return expected + np.where(verdict > expected, _GAINED, _LOST) * (verdict - expected)
