"""An animal's eyes. A face without them is ruined, and its own blink and look about as patches can't."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from editors.base import Matte
from editors.networks.dino import Dino
from editors.patch.anatomy import heads
from editors.patch.anatomy.sketch import likeness
from editors.patch.parts import Described
from editors.pixels.filters import blur, fill, grow, masked_blur, ramp, resize, scaled, size_of

_IS_EYE = 0.5
"""The cosine with a drawn eye or nose. Those a token or more across score 0.55 to 0.8, other parts under 0.35."""
_PIXELS_A_TOKEN = 12


def find_organs(subject: Described, parts: Sequence[int], dino: Dino) -> Matte | None:
    """These parts of an animal's head, if any is large enough to be known."""
    cosines = likeness(subject, heads.animal, dino)
    found = [_outline(subject, cosines[:, part]) for part in parts if cosines[:, part].max() >= _IS_EYE]
    return np.max(found, axis=0) if found else None


def _outline(subject: Described, cosines: np.ndarray) -> Matte:
    scores = subject.on_grid(cosines)
    working = scaled(size_of(scores), _PIXELS_A_TOKEN)
    picture, inside = np.sqrt(resize(subject.picture, working)), resize(subject.mask, working)
    pieces, count = ndimage.label(scores > 0.85 * _IS_EYE)
    cover = np.zeros(working[::-1], np.uint8)
    for piece in (pieces == number for number in range(1, count + 1)):
        if (peak := scores[piece].max()) < max(_IS_EYE, 0.75 * scores.max()):
            continue
        near = inside & resize(piece & (scores > 0.82 * peak), working)
        # Tokens beside an eye are eye-like too. The eye itself is what differs most from the fur around them.
        around = inside & ~grow(near, _PIXELS_A_TOKEN / 3)
        unlike = blur(np.linalg.norm(picture - fill(masked_blur(picture, around, 4), around), axis=-1), 1.0)
        near = inside & grow(near, _PIXELS_A_TOKEN / 4)
        spots, _ = ndimage.label(near & (unlike > 0.55 * np.quantile(unlike[near], 0.95))) if near.any() else (near, 0)
        if spots.any():
            largest = spots == np.bincount(spots[spots > 0]).argmax()
            cv2.fillConvexPoly(cover, cv2.convexHull(cv2.findNonZero(largest.view(np.uint8))), 1)
    return resize(ramp(blur(cover.astype(np.float32), 1.3), 0.1, 0.6), size_of(subject.mask))
