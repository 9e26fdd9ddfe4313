"""Links: where each point of a frame is in a key view, and how far that can be trusted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float32

from editors.base import Mask, Matte
from editors.pixels.filters import blur, fill, grow, masked_blur, ramp, sample
from multiview.carrying.motion.footage import DARKEST, Footage, Glimpse, pack_shift, unpack_shift
from multiview.carrying.motion.mesh import Plate, Shift, continued, fitted, length, straightened
from multiview.pictures.geometry import Box
from multiview.running.store import Arrays

Strain = Float32[np.ndarray, "height width 4"]
"""The 2x2 Jacobian from a frame to the view in which each piece of its edit was made."""

UNSTRAINED = np.array([1, 0, 0, 1], np.float32)
_ANCHOR = Plate(stiffness=0.1, tension=1e-4, breaks_at=0.5, doubt=1.0, likeness=(0.6, 0.85), rounds=2)
"""Supple, since it bears all the bending since the key view, and wary of a likeness that may be chance."""
_BELIEF_IN_CHAIN = 0.1
"""How firmly chained steps hold the plate, where sharp texture holds it with about 1."""
_BELIEF_WHEN_LOST = 0.02
"""The share of that which is left to a cell that was not trusted in the frame before."""
_MOSTLY_ALIKE = 0.6, 0.4
"""The shares of the subject that look as they did, between which the rest ceases to be suspect."""
_EASING = 0.2
"""The share of a small kink that goes in each frame."""
_UNEVEN = 0.12
"""How far strain may differ from that around it, as a share, before stripes look torn."""
_SHEEN = 0.45
"""Damps local changes of light on dark subjects, where they are mostly sheen that a paler coat would not show."""


@dataclass(frozen=True)
class Link:
    key: int
    box: Box
    """The frame's box, in cells."""
    shift: Shift
    trust: Matte
    gain: Matte
    """How much brighter the source is here than in the key view."""

    def packed(self, prefix: str) -> Arrays:
        return {
            f"{prefix}_key": np.array(self.key),
            f"{prefix}_box": np.array(self.box),
            f"{prefix}_shift": pack_shift(self.shift),
            f"{prefix}_trust": self.trust.astype(np.float16),
            f"{prefix}_gain": self.gain.astype(np.float16),
        }

    @classmethod
    def unpacked(cls, arrays: Arrays, prefix: str) -> "Link | None":
        if f"{prefix}_key" not in arrays:
            return None
        key, box, shift, trust, gain = (arrays[f"{prefix}_{part}"] for part in ("key", "box", "shift", "trust", "gain"))
        return cls(int(key), Box(*box.tolist()), unpack_shift(shift), trust.astype(np.float32), gain.astype(np.float32))


def chain(footage: Footage, key: int, strain: Strain | None, indices: Iterable[int]) -> Iterator[tuple[Link, Strain]]:
    """Links from successive frames back to a key view. Shifts are chained, so that pictures are resampled only once."""
    origin, previous = footage.glimpse(key), key
    shift, trust = np.zeros((*origin.mask.shape, 2), np.float32), np.ones(origin.mask.shape, np.float32)
    for index in indices:
        here, step = footage.glimpse(index), footage.flow(index, previous)
        places = here.places(step, footage.glimpse(previous))
        before = sample(trust * footage.glimpse(previous).mask, places)
        shift = anchored(here, origin, step + sample(shift, places), before * here.mask)
        now = strained(shift, None if strain is None else sample(strain, here.places(shift, origin)))
        agreement, gain = compare(here, origin, shift)
        # One doubtful frame should not make a texture blink.
        trust = 0.6 * agreement * _tolerable(now) + 0.4 * sample(trust, places)
        # But what has come in over the picture's edge has no paint at all.
        trust *= cv2.remap(np.ones_like(origin.grey), here.places(shift, origin), None, cv2.INTER_LINEAR)
        yield Link(key, here.box, shift, trust, gain), now
        previous = index


def anchored(here: Glimpse, key: Glimpse, guess: Shift, known: Matte) -> Shift:
    """A shift, fitted again to the key view itself wherever that still looks the same. This is what stops drift.

    The fit starts from the `known` cells, so a piece that comes out from behind a pole is sought beside the rest.
    """
    if here.is_backdrop:
        return guess
    pair, known = here.pair(key), ramp(known, 0.2, 0.5)
    before = pair.likeness(guess)
    alike = ramp(before, *_ANCHOR.likeness)
    # While most of the subject looks as it did, a piece that does not is likelier astray than changed.
    share = float((alike * pair.here_cover).sum() / (pair.here_cover.sum() + 1))
    known *= np.maximum(alike, ramp(np.array(share, np.float32), *_MOSTLY_ALIKE))
    belief = np.float32(_BELIEF_IN_CHAIN) * np.maximum(known, np.float32(_BELIEF_WHEN_LOST) * here.mask)
    plate = fitted(pair, continued(guess, known if known.any() else here.mask), belief, _ANCHOR)
    likeness = pair.likeness(plate)
    proven = ramp(likeness, *_ANCHOR.likeness) * ramp(before - likeness, 0.04, 0)
    # Unproven, the plate only eases small kinks. Forcing it on a swinging leg would make the paint slide.
    eased = known * np.float32(_EASING) * ramp(length(plate - guess), 2, 1)
    free = 1 - np.maximum(blur(proven, 1.0), eased)
    return straightened(plate + fill(free[..., None] * (guess - plate), here.mask), here.mask)


def compare(here: Glimpse, key: Glimpse, shift: Shift) -> tuple[Matte, Matte]:
    """Whether each point lands on the subject and looks the same there, and how its light has changed."""
    places = here.places(shift, key)
    lands = cv2.remap(grow(key.mask, 1).astype(np.float32), places, None, cv2.INTER_LINEAR)
    then = sample(key.grey, places)
    shared = lands * here.mask
    reach = max(2.0, np.sqrt(np.count_nonzero(here.mask)) / 20)
    now, before = cv2.split(masked_blur(np.dstack([here.grey, then]), shared, reach))
    ratio = np.clip((now + DARKEST) / (before + DARKEST), 0.4, 2.5)
    error = masked_blur(np.abs(here.grey + DARKEST - ratio * (then + DARKEST)), shared, 2.0)
    # A fade or a new exposure changes the subject and the whole frame alike, and the edit follows it in full.
    pairs = (here.grey[here.mask], key.grey[key.mask]), (here.thumbnail / 255, key.thumbnail / 255)
    exposure = np.float32(np.median([1, *((new.mean() + 0.005) / (old.mean() + 0.005) for new, old in pairs)]))
    local = blur((now + _SHEEN) / (exposure * before + _SHEEN), 1.5 * reach)
    return lands * ramp(error, 0.16, 0.08), exposure * local


def strained(shift: Shift, earlier: Strain | None) -> Strain:
    smooth = blur(shift, 2.0)
    along_x, along_y = (cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    a, b, c, d = along_x[..., 0] + 1, along_y[..., 0], along_x[..., 1], along_y[..., 1] + 1
    if earlier is None:
        return cv2.merge([a, b, c, d])
    p, q, r, s = cv2.split(earlier)
    return cv2.merge([p * a + q * c, p * b + q * d, r * a + s * c, r * b + s * d])


def worn(strain: Strain, mask: Mask) -> Matte:
    """Where texture has been bent unevenly. A body that turns strains it evenly, and errors of flow do not."""
    reach = max(2.0, np.sqrt(np.count_nonzero(mask)) / 14)
    even = masked_blur(strain, mask, reach)
    uneven = np.linalg.norm(strain - even, axis=-1) / (np.linalg.norm(even, axis=-1) + np.float32(1e-3))
    return blur((masked_blur(uneven, mask, reach) > _UNEVEN).astype(np.float32), 0.6)


def _tolerable(strain: Strain) -> Matte:
    """Texture that is pulled apart smears; squeezed texture only looks foreshortened, so it may go further."""
    a, b, c, d = cv2.split(strain)
    turning, shearing = cv2.magnitude(a + d, c - b) / 2, cv2.magnitude(a - d, c + b) / 2
    least, most = turning - shearing, turning + shearing
    return ramp(least, 0.45, 0.62) * ramp(most, 3.2, 2.4) * ramp(most / np.maximum(least, 0.01), 2.9, 2.1)
