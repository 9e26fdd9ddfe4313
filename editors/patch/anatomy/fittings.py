"""Fittings: a vehicle's wheels, windows, lamps, grille and plates.

Patches can't rebuild such a part from another angle, and the subject's own already belong on the new paint. So the
subject keeps its fittings, and a reference gives only its panels.
"""

import cv2
import numpy as np
from scipy import ndimage

from editors.base import Mask, Matte
from editors.networks.dino import Dino
from editors.patch.anatomy import cars
from editors.patch.anatomy.cars import PANEL, TRIM, WHEEL, WINDOW
from editors.patch.anatomy.sketch import convex, likeness, outlined, part_shares
from editors.patch.parts import Described
from editors.pixels.filters import grow, ramp, resize, scaled, shrink, size_of, snap_to_edges

_EXTENT = 260
"""The subject's size, as the side of a square of its area, at which fittings are outlined."""
_IS_VEHICLE = 0.42
"""The cosine with the drawn wheel or panel that some tokens must reach: cars score 0.65, a motorcycle 0.5, other things
under 0.3. Anything smooth is like the drawn window."""
_FAVOUR = np.array([1, 0.5, 2, 1.2], np.float32)
"""For each part. Tokens on the edge of a window or a lamp are mostly panel."""


def find_fittings(subject: Described, dino: Dino) -> Matte | None:
    """How much of each pixel is a fitting, if the subject is a vehicle."""
    shares = _parts_of(subject, dino)
    if shares is None:
        return None
    working = scaled(size_of(subject.mask), min(1.0, _EXTENT / subject.extent))
    parts, inside = resize(subject.spread(shares), working, cv2.INTER_CUBIC), resize(subject.mask, working)
    # The square root spreads the darks, where tyres and windows meet dark paint.
    guide, token = np.sqrt(resize(subject.picture, working)), working[0] / subject.inside.shape[1]
    labels = np.where(inside, outlined(np.maximum(parts, 0.004) * _FAVOUR, guide, inside, token), PANEL)
    # A roof mirrors the sky as glass does, and seen from the side it is thinner than a token.
    under_roof = ndimage.shift(inside, (np.sqrt(inside.sum()) / 18, 0), order=0, mode="nearest")
    windows = convex(labels == WINDOW, token) & under_roof
    cover = windows | convex(labels == WHEEL, token) | _solid(labels == TRIM, token)
    outline = ramp(snap_to_edges(cover.astype(np.float32), guide, 0.25 * token, 3e-4), 0.2, 0.8)
    return ramp(resize(outline, size_of(subject.mask)), 0.3, 0.7)


def _parts_of(subject: Described, dino: Dino) -> np.ndarray | None:
    cosines = likeness(subject, cars.side, dino)
    # A street with a car in it is no vehicle.
    if np.quantile(cosines[:, [PANEL, WHEEL]], 0.97, axis=0).max() < _IS_VEHICLE or np.median(cosines.max(1)) < 0.18:
        return None
    shares, best = part_shares(subject, (cars.side, cars.front, cars.back), dino)
    # A rider or a load is like nothing drawn, and is painted.
    return shares + ramp(best[:, None], 0.4, 0.3) * (np.eye(4, dtype=np.float32)[PANEL] - shares)


def _solid(found: Mask, token: float) -> Mask:
    pieces, _ = ndimage.label(ndimage.binary_fill_holes(shrink(grow(found, token / 3), token / 3)))
    return (pieces > 0) & (np.bincount(pieces.ravel()) > 0.7 * token**2)[pieces]
