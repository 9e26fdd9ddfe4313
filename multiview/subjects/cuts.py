"""Telling a cut from motion."""

import cv2
import numpy as np

from editors.pixels.filters import resize
from multiview.pictures.views import Frame

_THUMBNAIL = (48, 32)


def is_cut(first: Frame, second: Frame) -> bool:
    """Whether two thumbnails differ in layout however far the camera panned; new colours make that likelier."""
    if np.abs(first.astype(np.int16) - second).mean() < 6:
        return False
    layout = float(cv2.matchTemplate(first, second[5:-5, 8:-8], cv2.TM_CCOEFF_NORMED).max())
    colours = float(np.minimum(_histogram(first), _histogram(second)).sum())
    return layout < 0.45 or (layout < 0.8 and colours < 0.6)


def thumbnail(frame: Frame) -> Frame:
    stride = max(1, min(frame.shape[:2]) // 160)
    return resize(np.ascontiguousarray(frame[::stride, ::stride]), _THUMBNAIL)


def _histogram(picture: Frame) -> np.ndarray:
    return cv2.calcHist([picture], [0, 1, 2], None, [4] * 3, [0, 256] * 3) / (picture.size / 3)
