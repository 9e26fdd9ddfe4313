"""The metrics that need no network."""

import cv2
import numpy as np
import torch

from editors.base import Mask
from editors.pixels.filters import pixel_grid, sample
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.views import Frame

SSIM_WINDOW = 11
_SSIM_PIXELS = 2**18
"""Of one band of a picture. torchmetrics holds some twenty copies of what it is given."""


def ssim(first: Frame, second: Frame) -> float:
    """Wang et al. (2004), Eq. 13: a Gaussian window of sigma 1.5, where it fits whole, averaged over R, G and B."""
    from torchmetrics.functional.image import structural_similarity_index_measure

    edge, rows = SSIM_WINDOW // 2, max(SSIM_WINDOW, _SSIM_PIXELS // first.shape[1])
    sums = []
    for top in range(0, len(first) - 2 * edge, rows):
        bands = np.stack([frame[top : top + rows + 2 * edge] for frame in (first, second)]) * np.float32(1 / 255)
        x, y = torch.from_numpy(bands).permute(0, 3, 1, 2).split(1)
        _, scores = structural_similarity_index_measure(x, y, data_range=1.0, return_full_image=True)
        # Its rounding takes 0.0002 from flat areas, and what an edit left alone must score 1.
        window = np.ones((SSIM_WINDOW, SSIM_WINDOW), np.uint8)
        changed = cv2.dilate((bands[0] != bands[1]).any(-1).view(np.uint8), window)
        scores = scores.where(torch.from_numpy(changed > 0), 1)
        # Its own mean takes in the border, which it makes up by mirroring.
        sums.append(scores[..., edge:-edge, edge:-edge].sum(dtype=torch.float64).item())
    return sum(sums) / first[edge:-edge, edge:-edge].size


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
