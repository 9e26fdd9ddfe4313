"""The plane that four corners in a view stand for."""

from collections.abc import Sequence

import cv2
import numpy as np

from multiview.pictures.geometry import Box

_LONGEST = 8
"""The most that a plane is taken to be longer than wide."""


def plane_through(corners: Sequence[float], view: tuple[int, int], box: Box, size: tuple[int, int]) -> np.ndarray:
    """The homography from a box of the view, shown at `size`, onto a rectangle of unit area in its true shape."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    to_view = cv2.getPerspectiveTransform(square, np.reshape(corners, (4, 2)).astype(np.float32))
    # Its sides' lengths in space need the lens, which is taken to be a normal one.
    focal = max(view)
    camera = np.array([[focal, 0, view[0] / 2], [0, focal, view[1] / 2], [0, 0, 1]])
    across, down, _ = np.linalg.norm(np.linalg.solve(camera, to_view), axis=0)
    width = np.sqrt(np.clip(across / down, 1 / _LONGEST, _LONGEST))
    from_crop = np.array([[box.size[0] / size[0], 0, box.x0], [0, box.size[1] / size[1], box.y0], [0, 0, 1]])
    return np.diag([width, 1 / width, 1]) @ np.linalg.solve(to_view, from_crop)
