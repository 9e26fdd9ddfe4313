"""The metrics that need no network."""

import cv2
import numpy as np

from editors.base import Mask
from editors.filters import pixel_grid, sample
from multiview.geometry import Box, reframe
from multiview.views import Frame

SSIM_WINDOW = 11


def ssim(first: Frame, second: Frame) -> float:
    """Wang et al. (2004), Eq. 13: a Gaussian window of sigma 1.5, where it fits whole, averaged over R, G and B."""

    def mean(values: np.ndarray) -> np.ndarray:
        edge = SSIM_WINDOW // 2
        return cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), 1.5)[edge:-edge, edge:-edge]

    scores = []
    for channel in range(3):
        x, y = (frame[..., channel] * np.float32(1 / 255) for frame in (first, second))
        mean_x, mean_y = mean(x), mean(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        light = (2 * product + 0.01**2) / (squares + 0.01**2)
        structure = (2 * (mean(x * y) - product) + 0.03**2) / (mean(x * x + y * y) - squares + 0.03**2)
        scores.append((light * structure).mean(dtype=np.float64))
    return float(np.mean(scores))


def warp_errors(
    sources: tuple[Frame, Frame], edits: tuple[Frame, Frame], mask: Mask | None
) -> tuple[float, float] | None:
    """How far a view differs from the one before, moved by the source's optical flow: in the source and in the edit.

    It is the mean absolute difference in 8-bit levels, inside `mask`, where the flow agrees in both directions.
    """
    before, now = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in sources)
    flow, grid = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), pixel_grid(now.shape[::-1])
    backward = flow.calc(now, before, None)
    origin = grid + backward
    seen = np.linalg.norm(backward + sample(flow.calc(before, now, None), origin), axis=-1) < 1
    seen &= ((origin >= 0) & (origin <= grid[-1, -1])).all(-1)
    if mask is not None:
        seen &= mask
    if not seen.any():
        return None
    source, edit = (
        cv2.mean(cv2.absdiff(sample(old.astype(np.float32), origin), new.astype(np.float32)), seen.view(np.uint8))
        for old, new in (sources, edits)
    )
    return sum(source) / 3, sum(edit) / 3


def cut_out(frame: Frame, mask: Mask) -> Frame:
    """The subject alone, centred on a white square."""
    box = Box.around(mask)
    side = round(max(box.size) * 1.06)
    left, top = (box.x0 + box.x1 - side) // 2, (box.y0 + box.y1 - side) // 2
    ink = (255 - frame[box.slices]) * mask[box.slices][..., None]
    return 255 - reframe(ink, box, Box(left, top, left + side, top + side))
