"""The most prominent subject of a picture, for when nobody said which."""

import cv2
import numpy as np

from editors.base import Mask, Matte
from editors.networks.dino import Dino, Tokens
from editors.pixels.filters import blur, overlap, resize, size_of, unit
from multiview.finders.sam import Segmenter
from multiview.pictures.geometry import Box, without_specks
from multiview.pictures.views import Frame


def prominent_subject(frame: Frame, dino: Dino, segmenter: Segmenter) -> Mask:
    """DINOv2 says roughly where the subject is, and SAM draws it. Asked about the whole picture, SAM gives the rest."""
    size = size_of(frame)
    tokens, attention = dino.attention(frame * np.float32(1 / 255), 576)
    region = _attended_region(tokens, attention)
    interest = blur(np.minimum(attention, np.quantile(attention, 0.98)), 0.8) ** 2 * region
    rough, focus = resize(region, size), resize(interest >= 0.3 * interest.max(), size)
    # A subject that fills the frame has a box that says nothing, and the region may take in what it stands on.
    prompts = [(Box.around(rough), []), (None, spread_points(rough)), (None, spread_points(focus)[:1])]

    def merit(candidate: tuple[Mask, float]) -> float:
        cells = resize(candidate[0], size_of(region))
        border = np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]]).mean()
        return candidate[1] + interest[cells].sum() / interest.sum() + 0.4 * overlap(cells, region) - 0.9 * border

    drafts = [each for box, points in prompts for each in segmenter.candidates(frame, box, points, ())]
    # SAM is sure of an object only once it is given that object's own box.
    boxes = {Box.around(without_specks(mask)) for mask, _ in drafts if 0.02 < mask.mean() < 0.9}
    return max(
        drafts + [each for box in sorted(boxes) for each in segmenter.candidates(frame, box, (), ())], key=merit
    )[0]


def _attended_region(tokens: Tokens, attention: Matte) -> Mask:
    # A few background tokens draw enormous attention, so ranks count and not sizes.
    ranks = blur((attention.argsort(None).argsort() / attention.size).reshape(attention.shape), 1.0)
    subject, rest = ranks >= np.quantile(ranks, 0.85), ranks <= np.quantile(ranks, 0.35)
    for _ in range(3):
        nearer = tokens @ (unit(tokens[subject].mean(0)) - unit(tokens[rest].mean(0))) > 0
        if nearer.all() or not nearer.any():
            break
        subject, rest = nearer, ~nearer
    subject = _without_support(tokens, subject, attention)
    _, labels = cv2.connectedComponents(subject.view(np.uint8))
    return labels == 1 + np.bincount(labels.ravel(), weights=(ranks**2).ravel())[1:].argmax()


def _without_support(tokens: Tokens, region: Mask, attention: Matte) -> Mask:
    """Drop what the subject stands on: an unrelated thing that runs out of the picture and draws less attention."""
    border = region & ~np.pad(np.ones(np.subtract(region.shape, 2), bool), 1)
    if not border.any():
        return region
    support = tokens @ unit(tokens[border].mean(0)) > 0.45
    free, support = region & ~support, region & support
    if free.sum() < 12 or not support.any():
        return region
    unrelated = unit(tokens[free].mean(0)) @ unit(tokens[support].mean(0)) < 0.3
    return free if unrelated and np.median(attention[free]) > 1.3 * np.median(attention[support]) else region


def spread_points(region: Mask) -> list[tuple[float, float]]:
    """Three points well inside the region and far from each other."""
    room = cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1].copy()
    points = []
    for _ in range(3):
        _, radius, _, point = cv2.minMaxLoc(room)
        if radius > 0:
            points.append(point)
            cv2.circle(room, point, int(radius) + 1, 0, -1)
    return points
