"""Between a crop of any size and the picture that the model sees."""

from dataclasses import dataclass
from math import prod
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from editors.base import EditRequest, Mask, Matte, Picture
from editors.pixels.filters import blur, fill, grow, luminance, ramp, resize

MARGIN = 0.07
"""The white border around a cut-out, as a share of its longer side."""
RIM = 2
"""How deep the white ground bleeds into a decoded subject, in the model's pixels."""
CHANGED = 0.08
"""A start picture that differs from the source by this much shows something added."""


@dataclass(frozen=True)
class Canvas:
    """Where a window of a crop lies in the model's picture. Pairs are (rows, columns)."""

    crop: tuple[int, ...]
    window: tuple[slice, slice]
    shape: tuple[int, int]
    inner: tuple[slice, slice]

    @classmethod
    def centred(cls, region: Mask, size: int) -> Self:
        """A square with the region in its middle."""
        x, y, width, height = cv2.boundingRect(region.astype(np.uint8))
        scale = size / (max(width, height) * (1 + 2 * MARGIN))
        rows, columns = (max(1, round(side * scale)) for side in (height, width))
        top, left = (size - rows) // 2, (size - columns) // 2
        window, inner = np.s_[y : y + height, x : x + width], np.s_[top : top + rows, left : left + columns]
        return cls(region.shape, window, (size, size), inner)

    @classmethod
    def filled(cls, crop: tuple[int, ...], size: int, unit: int) -> Self:
        """The whole crop, at about the area of a square of `size`, with sides in whole units."""
        # Past two to one the model repeats its subjects, so a longer crop is squeezed.
        stretch = np.clip(crop[1] / crop[0], 0.5, 2) ** 0.5
        rows, columns = (unit * max(1, round(side / unit)) for side in (size / stretch, size * stretch))
        return cls.whole(crop, (rows, columns))

    @classmethod
    def whole(cls, crop: tuple[int, ...], shape: tuple[int, int]) -> Self:
        return cls(crop, np.s_[0 : crop[0], 0 : crop[1]], shape, np.s_[0 : shape[0], 0 : shape[1]])

    def place(self, values: np.ndarray, ground: float = 0.0) -> np.ndarray:
        placed = np.full((*self.shape, *values.shape[2:]), ground, np.float32)
        placed[self.inner] = _resized(values[self.window], placed[self.inner].shape)
        return placed

    def cut_out(self, picture: Picture, mask: Mask) -> Picture:
        return self.place(np.where(mask[..., None], picture, np.float32(1)), ground=1)

    def lift(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `place`; past the window, its edge repeats."""
        rows, columns = self.window
        lifted = _resized(values[self.inner], (rows.stop - rows.start, columns.stop - columns.start))
        border = rows.start, self.crop[0] - rows.stop, columns.start, self.crop[1] - columns.stop
        return cv2.copyMakeBorder(lifted, *border, cv2.BORDER_REPLICATE)

    def lost_grain(self, picture: Picture) -> Matte:
        """The changes of brightness that are too fine for the model's picture."""
        grey = luminance(picture)
        grain = np.zeros_like(grey)
        if grey[self.window].size > prod(side.stop - side.start for side in self.inner):
            grain[self.window] = (grey - self.lift(self.place(grey)))[self.window]
        # Strong changes are the edges of the old pattern, which would show through the new one.
        return grain * ramp(blur(np.abs(grain), 1), 0.05, 0.02)


def _resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return resize(values.astype(np.float32), (shape[1], shape[0]), cv2.INTER_CUBIC).clip(0, 1)


def reach(request: EditRequest) -> Mask:
    """All that an edit may change."""
    return request.mask if request.room is None else request.mask | request.room


def beginning(request: EditRequest) -> tuple[Picture, Mask]:
    """The picture that an edit starts from, and the subject in it with all that an earlier edit added."""
    if request.start is None:
        return request.source, request.mask
    added = np.abs(request.start - request.source).max(2) > CHANGED
    return request.start, request.mask | (added & reach(request))


def finished(request: EditRequest, picture: Picture, share: float) -> Picture:
    """A share of the way from the source to the picture, with the settled pixels exactly as they were given."""
    picture = (request.source + np.float32(share) * (picture - request.source)).clip(0, 1)
    if request.start is not None and request.settled is not None:
        picture[request.settled] = request.start[request.settled]
    return picture


def ink(picture: Picture) -> np.ndarray:
    """How far each pixel is from white."""
    return 1 - picture.min(-1)


def paste_back(request: EditRequest, canvas: Canvas, decoded: Picture, faintest: float) -> tuple[Picture, Mask]:
    """A subject on white, back in its crop with none of the white, and its new outline.

    `faintest` is the least ink that the subject is expected to have.
    """
    allowed = canvas.place(reach(request)) > 0.5
    # Holes in the mask and the canvas's border are ground for certain; white that touches them is ground too.
    pale = ink(decoded) < np.clip(0.6 * faintest, 0.04, 0.3)
    drawn = ~ndimage.binary_propagation(~allowed, mask=pale | ~allowed)
    subject = ndimage.binary_propagation(drawn & (canvas.place(request.mask) > 0.5), mask=drawn)
    if not subject.any():
        return canvas.lift(decoded), request.mask
    # A limb thinner than the rim has no clean core, and keeps the colours along its middle.
    depth = ndimage.distance_transform_edt(subject)
    core = (depth > RIM) | (subject & (depth >= ndimage.maximum_filter(depth, 4 * RIM + 1)))
    nearest = ndimage.distance_transform_edt(~core, return_distances=False, return_indices=True)
    grain = canvas.lost_grain(request.source) * canvas.lift(core & (canvas.place(request.mask) > 0.99))
    picture = canvas.lift(decoded[tuple(nearest)]) + grain[..., None]
    if request.room is None:
        return picture, request.mask
    outline = (canvas.lift(subject) > 0.5) & reach(request)
    # Where the outline drew back by more than the rim, the surroundings close in.
    vacated = canvas.lift(~grow(subject, RIM)) > 0.5
    if (vacated & request.mask).any():
        picture[vacated] = fill(request.source, ~grow(request.mask, RIM))[vacated]
    return picture, outline | request.mask
