"""How long the shutter was open, read from the plate's own blur, and that blur for new paint."""

import cv2
import numpy as np

from editors.pixels.filters import blur, pixel_grid
from multiview.pictures.views import Frame

_LONGEST = 0.5
"""As a share of the time between frames: a film camera's 180 degrees. Longer streaks are more likely the texture's."""
_SIDES = 40, 192
"""The least and the most pixels that are looked at."""
SLOWEST = 2.0
"""In pixels a frame. Slower motion leaves no blur to measure."""


def open_share(frame: Frame, centre: np.ndarray, side: float, velocity: np.ndarray) -> float:
    """By how much wider edges are along the motion than across it."""
    speed, count = float(np.linalg.norm(velocity)), int(np.clip(side, *_SIDES))
    turn = np.array([[velocity[0], -velocity[1]], [velocity[1], velocity[0]]]) / speed
    matrix = np.column_stack([turn, centre - turn @ [count / 2, count / 2]])
    turned = cv2.warpAffine(
        frame, matrix, (count, count), None, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    )
    grey = blur(cv2.cvtColor(turned, cv2.COLOR_RGB2GRAY).astype(np.float32), 0.7)
    return min(float(np.sqrt(max(_edge_width(grey) ** 2 - _edge_width(grey.T) ** 2, 0))) / speed, _LONGEST)


def _edge_width(grey: np.ndarray) -> float:
    """A streak makes the slopes along a row correlate in a triangle, which is as wide at half its height as it."""
    slopes = np.diff(grey, axis=1)
    slopes -= slopes.mean(1, keepdims=True)
    count = slopes.shape[1]
    alike = np.fft.irfft((np.abs(np.fft.rfft(slopes, 2 * count)) ** 2).sum(0))[:count]
    falling = np.minimum.accumulate(alike / (alike[0] + 1e-6))
    return 2 * float(np.interp(-0.5, -falling, np.arange(count)))


def smeared(values: np.ndarray, smear: np.ndarray) -> np.ndarray:
    """Averaged along a streak."""
    length = float(np.linalg.norm(smear))
    if length <= 1:
        return values
    radius = int(length / 2) + 1
    offsets, way = pixel_grid((2 * radius + 1,) * 2) - radius, smear / length
    along, across = np.abs(offsets @ way), np.abs(offsets @ [-way[1], way[0]])
    kernel = np.clip(length / 2 + 0.5 - along, 0, 1) * np.maximum(1 - across, 0)
    return cv2.filter2D(values, -1, (kernel / kernel.sum()).astype(np.float32), borderType=cv2.BORDER_REPLICATE)
