"""Fittings: a vehicle's wheels, windows, lamps, grille and plates.

Patches can't rebuild such a part from another angle, and the subject's own already belong on the new paint. So the
subject keeps its fittings, and a reference gives only its panels.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import softmax

from editors.base import Mask, Matte, Picture
from editors.filters import blur, grow, ramp, resize, scaled, shrink, size_of, snap_to_edges, unit
from editors.patch.features import Dino
from editors.patch.parts import Described
from editors.patch.vehicles import sketch
from editors.patch.vehicles.sketch import PANEL, PARTS, TRIM, WHEEL, WINDOW, Sketch

_EXTENT = 260
"""The subject's size, as the side of a square of its area, at which fittings are outlined."""
_IS_VEHICLE = 0.36
"""The cosine with a drawn part that some tokens must reach: cars score over 0.6, a motorcycle 0.5, animals 0.2."""
_TEMPERATURE = 0.025
_FAVOUR = np.array([1, 0.5, 2, 1.2], np.float32)
"""For each part. Tokens on the edge of a window or a lamp are mostly panel."""
_LEVELS = 20
_COLOURS_SAY = 0.8


def find_fittings(subject: Described, dino: Dino) -> Matte | None:
    """How much of each pixel is a fitting, if the subject is a vehicle."""
    shares = _parts_of(subject, dino)
    if shares is None:
        return None
    working = scaled(size_of(subject.mask), min(1.0, _EXTENT / subject.extent))
    parts, inside = resize(subject.spread(shares), working, cv2.INTER_CUBIC), resize(subject.mask, working)
    # The square root spreads the darks, where tyres and windows meet dark paint.
    guide, token = np.sqrt(resize(subject.picture, working)), working[0] / subject.inside.shape[1]
    labels = np.where(inside, _outlined(parts, guide, inside, token), PANEL)
    # A roof mirrors the sky as glass does, and seen from the side it is thinner than a token.
    under_roof = ndimage.shift(inside, (np.sqrt(inside.sum()) / 18, 0), order=0, mode="nearest")
    windows = _convex(labels == WINDOW, token) & under_roof
    cover = windows | _convex(labels == WHEEL, token) | _solid(labels == TRIM, token)
    outline = ramp(snap_to_edges(cover.astype(np.float32), guide, 0.25 * token, 3e-4), 0.2, 0.8)
    return ramp(resize(outline, size_of(subject.mask)), 0.3, 0.7)


def _parts_of(subject: Described, dino: Dino) -> np.ndarray | None:
    """For each token on the subject, its share of each part, taken from the drawn tokens most like it."""
    own = subject.tokens[subject.inside]
    tokens, parts = _drawn(sketch.side, dino)
    best = (own @ unit(parts.T**3 @ tokens).T).max(1)
    # A street with a car in it is no vehicle.
    if np.quantile(best, 0.97) < _IS_VEHICLE or np.median(best) < _IS_VEHICLE / 2:
        return None
    tokens, parts = map(np.vstack, zip(*(_drawn(view, dino) for view in sketch.VIEWS), strict=True))
    likeness = own @ tokens.T
    shares = softmax(likeness / _TEMPERATURE, axis=1) @ parts
    # A rider or a load is like nothing drawn, and is painted.
    unlike = ramp(likeness.max(1, keepdims=True), 0.4, 0.3)
    return (shares + unlike * (np.eye(len(PARTS))[PANEL] - shares)).astype(np.float32)


@lru_cache(maxsize=len(sketch.VIEWS))
def _drawn(view: Callable[[], Sketch], dino: Dino) -> tuple[np.ndarray, np.ndarray]:
    car = view()
    described = Described.of(car.picture, car.parts >= 0, dino, car.parts.size // 300)
    return described.tokens[described.inside], described.at_tokens(np.equal.outer(car.parts, PARTS).astype(np.float32))


def _outlined(parts: np.ndarray, picture: Picture, inside: Mask, token: float) -> np.ndarray:
    """Each pixel's part. Tokens say roughly where a part is; its colours in this picture say where it ends."""
    prior = np.maximum(parts, 0.004) * _FAVOUR
    prior /= prior.sum(-1, keepdims=True)
    colours = np.ravel_multi_index(np.moveaxis((picture.clip(0, 0.999) * _LEVELS).astype(int), -1, 0), (_LEVELS,) * 3)
    belief = prior
    for _ in range(2):
        scores = []
        for part in PARTS:
            counts = np.bincount(colours[inside], belief[inside, part] ** 2, _LEVELS**3).reshape((_LEVELS,) * 3)
            usual = ndimage.gaussian_filter(counts, 0.7).ravel() / (counts.sum() + 1e-6) + 1e-4
            score = np.log(prior[..., part]) + _COLOURS_SAY * np.log(usual, dtype=np.float32)[colours]
            scores.append(score)
        belief = softmax(blur(np.dstack(scores), 1.0), axis=-1)
    return np.argmax([snap_to_edges(belief[..., part].copy(), picture, 0.4 * token, 3e-4) for part in PARTS], axis=0)


def _convex(found: Mask, token: float) -> Mask:
    """Wheels and windows are convex, whatever shows through them. A stray token is neither."""
    whole = np.zeros(found.shape, np.uint8)
    found = grow(shrink(found, token / 3), token / 3)
    for outline in cv2.findContours(found.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hull, area = cv2.convexHull(outline), cv2.contourArea(outline)
        if area > 2 * token**2:
            # Two wheels that touch, or a wheel and the shadow beside it, are not.
            cv2.fillPoly(whole, [hull if area > 0.86 * cv2.contourArea(hull) else outline], 1)
    return whole > 0


def _solid(found: Mask, token: float) -> Mask:
    pieces, _ = ndimage.label(ndimage.binary_fill_holes(shrink(grow(found, token / 3), token / 3)))
    return (pieces > 0) & (np.bincount(pieces.ravel()) > 0.7 * token**2)[pieces]
