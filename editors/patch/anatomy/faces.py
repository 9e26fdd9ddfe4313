"""A person's face. We see the slightest fault in one, so it keeps its own features and takes only the new skin."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from editors.base import Mask, Matte, Picture
from editors.networks.dino import Dino
from editors.patch.anatomy import heads
from editors.patch.anatomy.heads import EYE, MOUTH, REST, SKIN
from editors.patch.anatomy.sketch import likeness, outlined, part_shares
from editors.patch.parts import Described
from editors.pixels.filters import blur, grow, luminance, masked_blur, ramp, resize, scaled, size_of

_WORTH_A_LOOK, _IS_MOUTH = 0.3, 0.48
"""Cosines with the drawn face: on the whole subject, and then on the face alone."""
_SIDE = 200


@dataclass(frozen=True)
class Face:
    """Planes have the subject's size."""

    region: Mask
    """Its skin and its features."""
    features: Matte
    """The eyes and the mouth."""
    skin: np.ndarray
    """The colour of its cheeks."""

    @property
    def extent(self) -> float:
        return float(np.sqrt(np.count_nonzero(self.region)))

    def dressed(self, source: Picture, paint: Picture, skin: np.ndarray | None) -> Picture:
        """The paint with this face in it: in another person's skin, or else showing through the paint."""
        if skin is None:
            grey = luminance(source) + np.float32(0.05)
            face = paint * (grey / masked_blur(grey, self.region, self.extent / 8)).clip(0, 1.4)[..., None]
        else:
            # A power moves the middle tones, and leaves pupils black and teeth white.
            old, new = (np.clip(each.mean(), 0.05, 0.9) for each in (self.skin, skin))
            grey = np.maximum(source.mean(-1, keepdims=True), 0.01)
            tint = (skin / skin.mean() + 0.05) / (self.skin / self.skin.mean() + 0.05)
            face = source * tint * grey ** (np.clip(np.log(new) / np.log(old), 0.5, 3) - 1)
        cover = blur(self.region.astype(np.float32), self.extent / 70)
        return np.clip(paint + cover[..., None] * (face - paint), 0, 1, dtype=np.float32)


def find_face(subject: Described, dino: Dino) -> Face | None:
    """A face is often a small part of its subject, so the likeliest place gets a closer look."""
    window = _likeliest(subject, dino)
    if window is None:
        return None
    size = size_of(subject.mask[window])
    working = scaled(size, _SIDE / max(size))
    picture, mask = resize(subject.picture[window], working), resize(subject.mask[window], working)
    face = _face_of(Described.of(picture, mask, dino, 330), dino) if mask.any() else None
    if face is None:
        return None
    region, features = np.zeros_like(subject.mask), np.zeros(subject.mask.shape, np.float32)
    region[window], features[window] = resize(face.region, size), resize(face.features, size)
    return Face(region, features, face.skin) if region.any() else None


def _face_of(head: Described, dino: Dino) -> Face | None:
    shares, human = part_shares(head, [heads.person], dino)
    cosines, is_face = likeness(head, heads.person, dino), shares[:, REST] < 0.5
    beast = part_shares(head, [heads.animal], dino)[1]
    if cosines[:, MOUTH].max() < _IS_MOUTH or not is_face.any() or np.mean((human - beast)[is_face]) < 0.05:
        return None
    size, token = size_of(head.mask), head.mask.shape[1] / head.inside.shape[1]
    marks = np.maximum(*(ramp(cosines[:, part] / cosines[:, part].max(), 0.75, 0.92) for part in (EYE, MOUTH)))
    rest, features = cv2.split(resize(head.spread(np.column_stack([shares[:, REST], marks])), size))
    region = outlined(np.dstack([rest, 1 - rest]), np.sqrt(head.picture), head.mask, token) == 1
    region = ndimage.binary_fill_holes(region | (features > 0.3)) & head.mask
    # Hair and a collar creep in at the edges.
    cheeks = region & grow(features > 0.5, 2.5 * token) & (features < 0.3)
    if not cheeks.any():
        return None
    unlike_skin = np.linalg.norm(np.sqrt(head.picture) - np.sqrt(masked_blur(head.picture, cheeks, token)), axis=-1)
    features *= ramp(blur(cv2.morphologyEx(unlike_skin, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), 1.2), 0.06, 0.14)
    return Face(region, features, np.maximum(np.quantile(head.picture[cheeks], 0.6, axis=0), 0.02))


def _likeliest(subject: Described, dino: Dino) -> tuple[slice, slice] | None:
    """A window around the tokens that are more like a person's face than like an animal's."""
    human = likeness(subject, heads.person, dino)[:, [SKIN, EYE, MOUTH]].max(1)
    scores = subject.on_grid(human * (human > likeness(subject, heads.animal, dino).max(1) + 0.03))
    if scores.max() < _WORTH_A_LOOK:
        return None
    pieces, _ = ndimage.label(grow(scores > 0.62 * scores.max(), 1))
    places = subject.places[(pieces == pieces.ravel()[scores.argmax()])[subject.inside]]
    centre, reach = (places.min(0) + places.max(0)) / 2, 0.75 * np.ptp(places, axis=0).max() + 8
    (left, top), (right, bottom) = np.maximum(centre - reach, 0).astype(int), (centre + reach).astype(int)
    return np.s_[top:bottom, left:right]
