"""Drawings of a person's head and an animal's."""

import numpy as np

from editors.patch.anatomy.sketch import Sketch
from editors.pixels.filters import blur, resize, sample

REST, SKIN, EYE, MOUTH = range(4)
"""An animal's nose counts as its mouth."""


def person() -> Sketch:
    head, skin = Sketch(240, 300, symmetric=True), (0.86, 0.66, 0.55)
    x, y, glow = head.x, head.y, head.glow
    head.lay(REST, head.oval(0, 105, 84, 98), (0.25, 0.16, 0.1), 1 + 0.6 * resize(_grain(240, 12), (240, 300)))
    head.lay(REST, head.oval(0, 310, 118, 75), (0.2, 0.25, 0.4))
    head.lay(SKIN, head.box(0, 225, 32, 32), skin, 0.7)
    head.lay(SKIN, head.oval(68, 135, 9, 19), skin, 0.8)
    hollows = 0.25 * glow(27, 118, 20, 12) + 0.12 * glow(0, 200, 16, 5) + 0.3 * np.hypot(x / 66, (y - 130) / 92) ** 4
    nose = (
        0.08 * glow(0, 150, 6, 14) - 0.16 * glow(13, 148, 5, 20) - 0.5 * glow(8, 163, 5, 3) - 0.2 * glow(0, 166, 16, 4)
    )
    head.lay(SKIN, head.oval(0, 130, 66, 92) & (y > 58 + x**2 / 110), skin, 1.05 - hollows + nose)
    head.lay(SKIN, (abs(y - 103 - (x - 30) ** 2 / 60) < 2.5) & (abs(x - 29) < 17), (0.3, 0.2, 0.13))
    head.lay(EYE, head.oval(28, 120, 15, 7.5), 0.15)
    head.lay(EYE, head.oval(28, 121.5, 13, 5.5), 0.88)
    head.lay(EYE, head.oval(28, 120.5, 6, 6), (0.3, 0.2, 0.12), 1 - glow(28, 120.5, 3, 3))
    head.lay(MOUTH, head.oval(0, 186, 24, 8), (0.72, 0.4, 0.38), 1 - 0.6 * glow(0, 185, 40, 1.5))
    return head


def animal() -> Sketch:
    head, coat = Sketch(260, 280, symmetric=True), (0.72, 0.52, 0.3)
    x, y, glow = head.x, head.y, head.glow
    outward = np.dstack([np.hypot(x, y - 150) / 9, 120 * np.arctan2(y - 150, x) + 192])
    fur = 1 + 0.3 * sample(_grain(24, 400), outward)
    head.lay(REST, head.oval(0, 270, 90, 90), coat, 0.8 * fur)
    head.lay(REST, (y > 6 + 1.6 * abs(x - 78)) & (y < 110) & (x < 96), coat, fur * (1 - 0.6 * glow(72, 55, 13, 28)))
    hollows = 0.25 * np.hypot(x / 92, (y - 135) / 88) ** 4 + 0.4 * glow(36, 118, 20, 16)
    head.lay(REST, head.oval(0, 135, 92, 88), coat, fur * (1.05 - hollows))
    head.lay(REST, head.oval(0, 178, 42, 40), (0.9, 0.84, 0.74), (0.5 + fur / 2) * (0.7 + 0.3 * glow(0, 178, 36, 34)))
    head.lay(EYE, head.oval(38, 116, 14, 11), 0.04)
    head.lay(EYE, head.oval(38, 116, 9, 9) & ~head.oval(38, 116, 5.5, 5.5), (0.35, 0.2, 0.06))
    head.lay(EYE, head.oval(36, 112, 2, 2), 0.9)
    head.lay(MOUTH, head.oval(0, 166, 19, 14), 0.16, 1 - 0.9 * glow(9, 168, 5, 4) + 1.2 * glow(0, 158, 10, 3))
    head.lay(REST, head.box(0, 186, 1.5, 8) | ((abs(y - 199 + (x - 14) ** 2 / 40) < 1.6) & (x < 34)), 0.12)
    return head


def _grain(width: int, height: int) -> np.ndarray:
    return blur(np.random.default_rng(0).normal(size=(height, width)).astype(np.float32), 0.65)
