"""A subject with hair, in motion, whose coverage is known; and a mask of it as coarse as a tracker's."""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.pixels.filters import blur, grow, resize
from multiview.pictures.geometry import Box
from multiview.pictures.matting import Edge
from tests.multiview.rendered import mottle

SIZE, FINER = (480, 360), 3
CASES = {
    "hair and blur": {"hair": 14, "streak": 15},
    "hair": {"hair": 14, "streak": 1},
    "blur": {"hair": 0, "streak": 15},
    "hard edge": {"hair": 0, "streak": 1},
}
COLOURS = [
    ((0.62, 0.38, 0.18), (0.25, 0.42, 0.2)),
    ((0.1, 0.09, 0.08), (0.6, 0.55, 0.48)),
    ((0.75, 0.12, 0.12), (0.4, 0.42, 0.46)),
    ((0.8, 0.75, 0.65), (0.35, 0.3, 0.22)),
]


@dataclass
class Shot:
    source: np.ndarray
    alpha: np.ndarray
    mask: np.ndarray
    ground: np.ndarray


def furry(seed, hair, streak, mask_seed=0):
    """`hair` is the longest strand and `streak` the motion blur, in pixels. The picture has been through JPEG."""
    random, (coat, backdrop) = np.random.default_rng(seed), COLOURS[seed % len(COLOURS)]

    def outline(angle, beyond=0):
        radius = 115 + 22 * np.sin(3 * angle + seed) + beyond
        return FINER * (np.divide(SIZE, 2) + radius[:, None] * np.c_[1.25 * np.cos(angle), np.sin(angle)])

    fine = np.zeros((FINER * SIZE[1], FINER * SIZE[0]), np.uint8)
    cv2.fillPoly(fine, [outline(np.linspace(0, 2 * np.pi, 720)).astype(np.int32)], 255)
    if hair:
        roots = random.uniform(0, 2 * np.pi, 700)
        tips = outline(roots + 0.04 * np.sin(17 * roots) + random.normal(0, 0.015, 700), hair * random.random(700))
        cv2.polylines(fine, list(np.stack([outline(roots, -4), tips], 1).astype(np.int32)), False, 255, 2)
    still = blur(resize(fine, SIZE) / np.float32(255), 0.5)
    alpha, front = (cv2.blur(each, (streak, 1)) for each in (still, still[..., None] * mottle(SIZE, seed + 9, coat)))
    ground = mottle(SIZE, seed, backdrop)
    frame = np.uint8(255 * (front + (1 - alpha[..., None]) * ground) + 0.5)
    frame = cv2.imdecode(cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1)[..., ::-1]
    waver = blur(np.random.default_rng(mask_seed).normal(size=alpha.shape).astype(np.float32), 5)
    mask = blur(alpha, 3) + np.clip(0.1 * waver / waver.std(), -0.3, 0.3) > 0.5
    return Shot(np.ascontiguousarray(frame) / np.float32(255), alpha, mask, ground)


def laid(lay, shot, colour):
    paint = np.broadcast_to(np.float32(colour), shot.source.shape)
    return lay(Box(0, 0, *SIZE), shot.source, paint, shot.mask, 1.0).over(shot.source)


def alpha_of(lay, shot):
    """How much of each pixel the new paint takes: what white paint adds to black."""
    return (laid(lay, shot, 1) - laid(lay, shot, 0)).mean(-1)


def edge_of(shot):
    return grow((shot.alpha > 0.02) & (shot.alpha < 0.98), 2)


def alpha_error(lay, shot):
    return float(np.abs(alpha_of(lay, shot) - shot.alpha)[edge_of(shot)].mean())


def chatter(lay, seed):
    """How much the matte of one picture changes when only its mask wavers."""
    first, second = (furry(seed, **CASES["hair and blur"], mask_seed=each) for each in (1, 2))
    return float(np.abs(alpha_of(lay, first) - alpha_of(lay, second))[edge_of(first)].mean())


def matted(box, source, colour, mask, feather):
    return Edge.of(source, mask, feather).laid(box, source, colour)
