"""The most prominent subject of a picture, for when nobody said which."""

import cv2
import numpy as np

from editors.base import Mask
from editors.filters import blur, resize, size_of
from editors.patch.features import Dino, unit
from multiview.geometry import Box, overlap
from multiview.subjects.sam import Segmenter
from multiview.views import Frame


def prominent_subject(frame: Frame, dino: Dino, segmenter: Segmenter) -> Mask:
    """DINOv2 says roughly where the subject is and SAM draws it: asked about the whole picture, SAM gives the background."""
    region = resize(_attended_region(frame, dino), size_of(frame))
    if not region.any():
        return region
    candidates = [mask for mask, _ in segmenter.candidates(frame, Box.around(region), (), ())]
    best = max(candidates, key=lambda mask: overlap(mask, region))
    # A subject that fills the frame has a box that says nothing, so point at it.
    if overlap(best, region) < 0.7:
        candidates += [mask for mask, _ in segmenter.candidates(frame, None, _spread_points(region), ())]
    return max(candidates, key=lambda mask: overlap(mask, region))


def _attended_region(frame: Frame, dino: Dino) -> Mask:
    tokens, attention = dino.attention(frame * np.float32(1 / 255), 576)
    # A few background tokens draw enormous attention, so ranks count and not sizes.
    ranks = blur((attention.argsort(None).argsort() / attention.size).reshape(attention.shape), 1.0)
    subject, rest = ranks >= np.quantile(ranks, 0.85), ranks <= np.quantile(ranks, 0.35)
    for _ in range(3):
        nearer = tokens @ (unit(tokens[subject].mean(0)) - unit(tokens[rest].mean(0))) > 0
        if nearer.all() or not nearer.any():
            break
        subject, rest = nearer, ~nearer
    _, labels = cv2.connectedComponents(subject.view(np.uint8))
    return labels == 1 + np.bincount(labels.ravel(), weights=(ranks**2).ravel())[1:].argmax()


def _spread_points(region: Mask) -> list[tuple[float, float]]:
    """Three points well inside the region and far from each other."""
    room = cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1].copy()
    points = []
    for _ in range(3):
        _, radius, _, point = cv2.minMaxLoc(room)
        if radius > 0:
            points.append(point)
            cv2.circle(room, point, int(radius) + 1, 0, -1)
    return points
