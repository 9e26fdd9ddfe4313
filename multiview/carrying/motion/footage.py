"""The motion stage: the subject's surroundings in each frame, and the flow between them.

Motion is smooth, so it lives on a grid of cells that are several pixels wide. It then costs the same at any size.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from jaxtyping import UInt8

from editors.base import Mask, Matte
from editors.pixels.filters import blur, core, depth, fill, pixel_grid, ramp, resize, sample, shrink, size_of
from editors.pixels.flow import dense_flow
from multiview.carrying.carrier import Target
from multiview.carrying.motion.mesh import Pair, Plate, Shift, broken, fitted
from multiview.pictures.geometry import Box, extended
from multiview.pictures.views import Frame
from multiview.running.stage_keys import stage_key
from multiview.subjects.cuts import is_cut, thumbnail
from multiview.subjects.scenery import is_backdrop

_FLOW_SIDE = 520
"""About how many pixels across the subject is when its flow is computed."""
_MARGIN = 12
"""Cells kept around the subject."""
_SHIFT_STEPS = 32
_LEAST_TEXTURE = 3e-5
DARKEST = 0.08
"""Added to brightness before taking ratios: below it, a change is mostly noise."""
_STEP = Plate(stiffness=0.3, tension=1e-3, breaks_at=0.3, doubt=0.5, likeness=(0.3, 0.7), rounds=3)
"""Between neighbouring frames. A stiffer one lets paint slide on legs, and a softer one follows folds of cloth."""
_BELIEF_IN_FLOW = 0.03
"""How firmly optical flow holds the plate, where sharp texture holds it with about 1."""
_DRAGGED = 5
"""How many cells in from the outline flow is still unsure."""
_CLEARLY_BETTER = 0.7
"""Flow breaks away from the plate where it leaves less than this share of the mismatch."""


@dataclass(frozen=True)
class Glimpse:
    """What motion needs of one frame."""

    box: Box
    """In cells; empty where the subject is absent."""
    detail: UInt8[np.ndarray, "double_height double_width"]
    """Grey, at two pixels a cell."""
    mask: Mask
    thumbnail: Frame

    @cached_property
    def grey(self) -> Matte:
        return resize(self.detail.astype(np.float32), self.box.size) / 255

    @cached_property
    def is_backdrop(self) -> bool:
        return is_backdrop(self.mask)

    @cached_property
    def alone(self) -> np.ndarray:
        """The detail, with what is not the subject left plain, since that would drag the flow along."""
        if self.is_backdrop:
            return self.detail
        size = size_of(self.detail)
        plain = resize(fill(self.grey, core(self.mask, 1)), size) * 255
        shown = resize(blur(self.mask.astype(np.float32), 0.7), size)
        return (plain + shown * (self.detail - plain)).astype(np.uint8)

    @cached_property
    def surface(self) -> tuple[Matte, Matte]:
        """The logarithm of brightness, and the cells that have no background in them or in their slope."""
        return cv2.log(blur(self.grey, 0.6) + np.float32(DARKEST)), ramp(depth(self.mask), 1.2, 3)

    def pair(self, other: "Glimpse") -> Pair:
        return Pair(*self.surface, *other.surface, self.places(np.zeros(2, np.float32), other))

    def places(self, shift: Shift, other: "Glimpse") -> Shift:
        """Where a shift from this frame lands in the other's box."""
        return pixel_grid(self.box.size) + shift + np.subtract(self.box[:2], other.box[:2], dtype=np.float32)


class Footage:
    def __init__(self, target: Target) -> None:
        self._views, self._masks, self._run = target.views, target.masks, target.run
        self._grow = target.subject.grow
        count = len(self._views)
        side = max(max(Box.around(self._masks[i]).size) for i in {target.anchor, *range(0, count, 1 + count // 12)})
        self.cell = 2 * max(1, round(side / _FLOW_SIDE))
        inputs = self._views.fingerprint, self._masks.key, self.cell, self._grow
        self._shelf = self._run.store.shelf("motion", inputs, stage_key("motion", self._run))
        self.key = self._shelf.key
        self.glimpse = lru_cache(maxsize=self._run.settings.key_views.longest_gap + 8)(self._glimpse)

    def continues(self, before: int, after: int) -> bool:
        """Whether the subject can be followed between two neighbouring frames."""
        return not (self.is_absent(before) or self.is_absent(after) or self.is_cut(before, after))

    def is_absent(self, index: int) -> bool:
        return self.glimpse(index).box.is_empty

    def is_cut(self, before: int, after: int) -> bool:
        return is_cut(*(self.glimpse(index).thumbnail for index in sorted((before, after))))

    def flow(self, origin: int, destination: int) -> Shift:
        """The shift from a frame to its neighbour."""

        def compute() -> dict[str, np.ndarray]:
            return {"shift": pack_shift(flow_between(self.glimpse(origin), self.glimpse(destination)))}

        with self._run.stage("motion"):
            return unpack_shift(self._shelf.fetch(f"{origin}-{destination}", compute)["shift"])

    def _glimpse(self, index: int) -> Glimpse:
        frame, mask, cell = self._views.frame(index), self._masks[index], self.cell
        tight = Box.around(mask)
        if tight.is_empty:
            return Glimpse(tight, np.zeros((0, 0), np.uint8), np.zeros((0, 0), bool), thumbnail(frame))
        height, width = mask.shape
        box = Box(tight.x0 // cell, tight.y0 // cell, -(-tight.x1 // cell), -(-tight.y1 // cell))
        box = box.padded(_MARGIN + self._grow // cell).clipped((-(-width // cell), -(-height // cell)))
        pixels = box.times(cell)
        grey = cv2.cvtColor(frame[pixels.slices], cv2.COLOR_RGB2GRAY)
        grey = extended(grey, pixels.clipped((width, height)), pixels)
        cover = extended(mask[pixels.slices].view(np.uint8) * np.uint8(255), pixels.clipped((width, height)), pixels)
        cover = resize(cover, box.size)
        cells = cover >= min(128, cover.max())
        return Glimpse(box, resize(grey, box.times(2).size), cells, thumbnail(frame))


def flow_between(origin: Glimpse, destination: Glimpse) -> Shift:
    """The subject's own motion, continued smoothly over whatever is behind it or in front of it."""
    shared = origin.box.union(destination.box)
    pictures = [extended(each.alone, each.box.times(2), shared.times(2)) for each in (origin, destination)]
    shift = resize(dense_flow(*pictures), shared.size)[origin.box.within(shared).slices] / 2
    lands_inside = sample(destination.mask.astype(np.float32), origin.places(shift, destination)) > 0.5
    trusted = shrink(origin.mask, 1) & lands_inside
    if origin.is_backdrop:
        return _with_the_camera(shift, trusted, origin.grey)
    trusted = trusted if trusted.any() else origin.mask
    pair, belief = origin.pair(destination), _BELIEF_IN_FLOW * ramp(depth(trusted), 0, _DRAGGED)
    return broken(pair, fitted(pair, shift, belief, _STEP), shift, _CLEARLY_BETTER)


def _with_the_camera(shift: Shift, trusted: Mask, grey: Matte) -> Shift:
    """Flow on a blank sky is a guess, and would knead the new clouds. There the camera's turn decides."""
    corners = cv2.cornerMinEigenVal(grey, 7) > _LEAST_TEXTURE
    grid = pixel_grid(size_of(grey))
    sure = trusted & corners
    # Under an empty sky only the horizon shows the turn, and so thin a strip says nothing of perspective.
    is_empty = sure.mean() < 0.02 or np.nonzero(sure)[0].std() < len(grey) / 10
    points = np.argwhere(corners if is_empty else sure)
    if len(points) < 20:
        return fill(shift, trusted)
    chosen = tuple(points[:: len(points) // 1000 + 1].T)
    fit, move = (
        (cv2.estimateAffinePartial2D, cv2.transform) if is_empty else (cv2.findHomography, cv2.perspectiveTransform)
    )
    turn = fit(grid[chosen], (grid + shift)[chosen], method=cv2.LMEDS)[0]
    if turn is None:
        return fill(shift, trusted)
    rigid = move(grid, turn) - grid
    if is_empty:
        return rigid
    rest = fill(shift - rigid, sure)
    # If nothing moves by itself, the rest is the lens's distortion, which is smooth, and noise.
    is_still = np.quantile(np.abs(rest), 0.98) < 1
    return rigid + (blur(rest, grey.shape[1] / 30) if is_still else rest)


def pack_shift(shift: Shift) -> np.ndarray:
    return np.clip(np.rint(shift * _SHIFT_STEPS), -32767, 32767).astype(np.int16)


def unpack_shift(packed: np.ndarray) -> Shift:
    return packed.astype(np.float32) / _SHIFT_STEPS
