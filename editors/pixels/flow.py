"""Optical flow between two pictures."""

import cv2
import numpy as np

_SMALLEST = 32


def dense_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pixel of one 8-bit grey picture, how far away in x and y it is in another of the same size."""
    height, width = first.shape
    # DIS fails on pictures smaller than a few of its patches, or much longer than wide.
    least = max(_SMALLEST, max(height, width) // 4)
    margins = (0, max(0, least - height)), (0, max(0, least - width))
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return dis.calc(np.pad(first, margins, "edge"), np.pad(second, margins, "edge"), None)[:height, :width]
