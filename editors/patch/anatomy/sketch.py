"""Finding parts by example. DINOv2 gives a drawn wheel or eye much the same token as a photographed one."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import softmax

from editors.base import Mask, Matte, Picture
from editors.networks.dino import Dino
from editors.patch.parts import Described
from editors.pixels.filters import blur, grow, pixel_grid, shrink, snap_to_edges, unit

Colour = tuple[float, float, float] | float
_PARTS = range(4)
_TEMPERATURE = 0.025
_LEVELS = 20
_COLOURS_SAY = 0.8


class Sketch:
    """A drawing with up to four parts. If it is symmetric, x counts from the middle outward."""

    def __init__(self, width: int, height: int, symmetric: bool = False) -> None:
        self.x, self.y = np.moveaxis(pixel_grid((width, height)), -1, 0)
        self.x = abs(self.x - width // 2) if symmetric else self.x
        self.parts = np.full((height, width), -1)
        """-1 off the subject."""
        self._picture = np.full((height, width, 3), 0.75, np.float32)

    @property
    def picture(self) -> Picture:
        return blur(self._picture.clip(0, 1), 0.8)

    def lay(self, part: int, where: Mask, colour: Colour, shade: Matte | float = 1.0) -> None:
        self._picture[where] = np.broadcast_to(shade, where.shape)[where, None] * np.array(colour)
        self.parts[where] = part

    def polygon(self, *corners: Sequence[int]) -> Mask:
        return cv2.fillPoly(np.zeros(self.x.shape, np.uint8), [np.array(corners)], 1) > 0

    def box(self, x: float, y: float, half_width: float, half_height: float) -> Mask:
        return (abs(self.x - x) < half_width) & (abs(self.y - y) < half_height)

    def glow(self, x: float, y: float, half_width: float, half_height: float) -> Matte:
        return np.exp(-(((self.x - x) / half_width) ** 2) - ((self.y - y) / half_height) ** 2)

    def oval(self, x: float, y: float, half_width: float, half_height: float) -> Mask:
        return self.glow(x, y, half_width, half_height) > np.exp(-1)

    def letters(self, text: str, x: int, y: int) -> Mask:
        return cv2.putText(np.zeros(self.x.shape, np.uint8), text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1, 2) > 0


Drawing = Callable[[], Sketch]


def likeness(subject: Described, drawing: Drawing, dino: Dino) -> np.ndarray:
    """For each token on the subject, its cosine with each of the drawing's parts."""
    tokens, parts = _drawn(drawing, dino)
    return subject.tokens[subject.inside] @ unit(parts.T**3 @ tokens).T


def part_shares(subject: Described, drawings: Sequence[Drawing], dino: Dino) -> tuple[np.ndarray, np.ndarray]:
    """For each token on the subject, the parts of the drawn tokens most like it, and its cosine with the best."""
    tokens, parts = map(np.vstack, zip(*(_drawn(each, dino) for each in drawings), strict=True))
    cosines = subject.tokens[subject.inside] @ tokens.T
    return softmax(cosines / _TEMPERATURE, axis=1) @ parts, cosines.max(1)


@lru_cache(maxsize=8)
def _drawn(drawing: Drawing, dino: Dino) -> tuple[np.ndarray, np.ndarray]:
    sketch = drawing()
    described = Described.of(sketch.picture, sketch.parts >= 0, dino, max(330, sketch.parts.size // 300))
    parts = np.equal.outer(sketch.parts, _PARTS).astype(np.float32)
    return described.tokens[described.inside], described.at_tokens(parts)


def outlined(shares: np.ndarray, picture: Picture, inside: Mask, token: float) -> np.ndarray:
    """Each pixel's part. Tokens say roughly where a part is; its colours in this picture say where it ends."""
    prior, parts = np.maximum(shares, 0.004), range(shares.shape[-1])
    belief = prior = prior / prior.sum(-1, keepdims=True)
    colours = np.ravel_multi_index(np.moveaxis((picture.clip(0, 0.999) * _LEVELS).astype(int), -1, 0), (_LEVELS,) * 3)
    for _ in range(2):
        scores = []
        for part in parts:
            counts = np.bincount(colours[inside], belief[inside, part] ** 2, _LEVELS**3).reshape((_LEVELS,) * 3)
            usual = ndimage.gaussian_filter(counts, 0.7).ravel() / (counts.sum() + 1e-6) + 1e-4
            scores.append(np.log(prior[..., part]) + _COLOURS_SAY * np.log(usual, dtype=np.float32)[colours])
        belief = softmax(blur(np.dstack(scores), 1.0), axis=-1)
    return np.argmax([snap_to_edges(belief[..., part].copy(), picture, 0.4 * token, 3e-4) for part in parts], axis=0)


def convex(found: Mask, token: float) -> Mask:
    """Pieces that are nearly convex become so, whatever showed through them. Stray tokens are dropped."""
    whole = np.zeros(found.shape, np.uint8)
    found = grow(shrink(found, token / 3), token / 3)
    for outline in cv2.findContours(found.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hull, area = cv2.convexHull(outline), cv2.contourArea(outline)
        if area > 2 * token**2:
            cv2.fillPoly(whole, [hull if area > 0.86 * cv2.contourArea(hull) else outline], 1)
    return whole > 0
