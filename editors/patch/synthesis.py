"""Covering the subject with patches of the atlas, from coarse to fine (Wexler et al., 2007, with guides)."""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.patch.atlas import Atlas
from editors.patch.search import CHANNELS, RADIUS, SIDE, improve, vote
from editors.pixels.filters import blur, luminance, masked_blur, pixel_grid, resize, scaled, size_of

_FORBIDDEN = np.float32(1e6)
_COARSEST, _FINEST = 36, 340
"""The subject's size at the first and last level, as the side of a square of its area."""
_GROWTH = 1.45
_VOTING_SIGMA = 1.1
"""Narrow, so that each pixel comes from few patches and stays sharp."""
_HOLD_ON_WORN = 0.3
"""Enough to keep a stripe in its place, and too little to keep its kinks."""
_STRUCTURE_WEIGHT = 0.08
_OVERUSE_WEIGHT = 0.05
"""Much more makes matches flee from round to round, and their average is mush."""


@dataclass(frozen=True)
class Brief:
    """What the synthesis is asked for. Pictures have the crop's size, grids that of its tokens."""

    mask: Mask
    structure: Matte
    """The source's brightness, whose edges the patches' edges should follow."""
    guides: np.ndarray
    """A grid: the guides that each place's patch should have."""
    first_guess: np.ndarray
    """A grid: the offset from each place to its part in the atlas."""
    start: Picture
    settled: Mask
    worn: Mask
    """Where the patches should begin from `start`, and then find their own shape."""


def synthesise(brief: Brief, atlas: Atlas, seed: int) -> Picture:
    """The new paint, at the crop's size."""
    random = np.random.default_rng(seed)
    size, extent = size_of(brief.mask), np.sqrt(np.count_nonzero(brief.mask))
    # Past the reference's own resolution there is nothing more to match.
    finest = min(1.0, _FINEST / extent, 1.4 / np.min(atlas.zooms), 4 * _FINEST / max(size))
    count = max(1, 1 + round(np.log(finest * extent / _COARSEST) / np.log(_GROWTH)))
    offsets, level = brief.first_guess, None
    for number in range(count):
        zoom = finest / _GROWTH ** (count - 1 - number)
        level = _Level(brief, atlas, zoom, offsets if level is None else level.offsets(), number)
        for round_ in range(5 if number == 0 else 3 if number < count - 2 else 2):
            hold = 1.0 if round_ == 0 and number < count - 1 else _HOLD_ON_WORN
            level.refine(int(random.integers(2**31)), 0.0 if number == round_ == 0 else 1.0, hold)
    assert level is not None
    return np.maximum(level.render(atlas.paint(1.0), size, 1 / finest, brief.start), 0)


class _Level:
    def __init__(self, brief: Brief, atlas: Atlas, zoom: float, offsets: np.ndarray, number: int) -> None:
        self._zoom, self._size = zoom, scaled(size_of(brief.mask), zoom)
        self._stride = stride = 1 if number < 2 else 2
        self._reach = 32 if number < 2 else 16 if number < 4 else 4
        self._cover = cover = resize(brief.mask.astype(np.float32), self._size)
        self._settled, self._worn, self._start = (
            resize(each.astype(np.float32), self._size) for each in (brief.settled, brief.worn, brief.start)
        )
        needed = cv2.dilate(cover * (self._settled < 0.99), np.ones((SIDE, SIDE), np.uint8)) > 0
        self._active = np.ascontiguousarray(needed[::stride, ::stride])
        self._share = self._active.sum() * stride**2 / max(cover.sum(), 1)

        self._paint, atlas_cover = atlas.paint(zoom), atlas.cover(zoom)
        self._usable = atlas_cover >= min(0.6, atlas_cover.max())
        mean = cv2.mean(self._paint, self._usable.view(np.uint8))[:3]
        self._contrast = np.sqrt(((self._paint[self._usable] - mean) ** 2).sum(-1).mean() + 0.01)
        self._atlas = self._features(self._paint, _edges(luminance(self._paint), atlas_cover))
        self._structure = _edges(resize(brief.structure, self._size), cover)

        pull = np.float32(np.sqrt(0.7 * (zoom * np.sqrt(brief.mask.sum()) / _COARSEST) ** -0.2))
        self._atlas_guides = atlas.guides(zoom) * pull
        self._guides = np.ascontiguousarray(resize(brief.guides, self._size)[::stride, ::stride]) * pull
        self._toll = np.where(self._usable, 0.3 * (1 - blur(atlas_cover, 1.5)), _FORBIDDEN).astype(np.float32)

        centres = pixel_grid(self._size)[::stride, ::stride]
        nearest = cv2.resize(offsets, size_of(centres), interpolation=cv2.INTER_NEAREST_EXACT)
        self._centres = centres
        self._field = self._snapped(np.rint(centres + nearest * zoom)[..., ::-1].astype(np.int64))

    def refine(self, seed: int, colour: float, hold: float) -> None:
        estimate = self.render(self._paint, self._size, 1.0, self._start)
        estimate += (self._settled + hold * self._worn)[..., None] * (self._start - estimate)
        seen = self._cover + np.float32(0.02)
        paint_weight = seen * (np.maximum(colour, self._worn) + self._settled)
        weights = cv2.merge([paint_weight] * 3 + [seen * np.float32(_STRUCTURE_WEIGHT)]) / np.float32(SIDE**2)
        target = self._features(estimate, self._structure)
        toll = self._toll + _OVERUSE_WEIGHT * self._overuse()
        target, weights = (_padded(each).reshape(each.shape[0] + 2 * RADIUS, -1) for each in (target, weights))
        atlas = self._atlas.reshape(len(self._atlas), -1)
        improve(
            self._field,
            self._active,
            self._stride,
            target,
            weights,
            self._guides,
            atlas,
            self._atlas_guides,
            toll,
            self._reach,
            seed,
        )

    def render(self, paint: Picture, size: tuple[int, int], zoom: float, elsewhere: Picture) -> Picture:
        total = vote(self._field, self._active, self._stride, paint, size[1], size[0], zoom, _VOTING_SIGMA)
        return np.divide(total[..., :3], total[..., 3:], out=elsewhere.copy(), where=total[..., 3:] > 0)

    def offsets(self) -> np.ndarray:
        """From each patch to its match, in pixels of the crop."""
        return (self._field[..., ::-1] - self._centres).astype(np.float32) / np.float32(self._zoom)

    def _features(self, paint: Picture, structure: Matte) -> np.ndarray:
        features = np.dstack([paint / np.float32(self._contrast), structure])
        assert features.shape[2] == CHANNELS
        return features

    def _overuse(self) -> Matte:
        """How much more than its share each part of the atlas is used. Unchecked, its plainest patch takes over."""
        places = np.ravel_multi_index(self._field[self._active].T, self._toll.shape)
        counts = np.bincount(places, minlength=self._toll.size).reshape(self._toll.shape).astype(np.float32)
        fair = max(self._active.sum() / max(self._share, 0.3) / self._usable.sum(), 1 / self._stride**2)
        return np.minimum(blur(counts, 1.5 * self._stride) / np.float32(fair), 8)

    def _snapped(self, field: np.ndarray) -> np.ndarray:
        """The nearest usable patches."""
        usable = np.pad(self._usable[RADIUS:-RADIUS, RADIUS:-RADIUS], RADIUS)
        usable[RADIUS, RADIUS] |= not usable.any()
        _, labels = cv2.distanceTransformWithLabels(
            (~usable).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        rows, columns = np.moveaxis(np.clip(field, 0, np.subtract(usable.shape, 1)), -1, 0)
        return np.ascontiguousarray(np.argwhere(usable)[labels[rows, columns] - 1])


def _edges(brightness: Matte, cover: Matte) -> Matte:
    edges = brightness - masked_blur(brightness, cover, 2.5)
    return edges / np.float32(np.sqrt((edges**2 * cover).sum() / max(cover.sum(), 1e-6)) + 0.01)


def _padded(values: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(values, *[RADIUS] * 4, cv2.BORDER_REPLICATE)
