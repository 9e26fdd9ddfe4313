"""Users' own versions of views: those painted by hand, and those that another tool edited."""

import numpy as np

from editors.base import Look, Mask, Matte, Picture
from editors.light.linear import strongest
from editors.patch.pieces.wrapping import Cylinder
from editors.pixels.filters import blur, grow, resize, shrink, size_of
from multiview.editing.looks import cropped_reference
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box
from multiview.pictures.views import PictureFile, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import fitted, painted_region

_ALL_OF_IT = 0.8
"""Paint on this share of the subject was meant for the whole of it."""
_A_LAYER = 0.5
"""A picture that is transparent over this share is a layer: all the rest of it is paint."""
_SAME = 0.6 / 255
"""More than rounding a deep view to 8 bits changes it."""
_FAINT_EDGE = 8
"""Pixels around a stroke in which any change belongs to it."""
_NOISE_PEAKS = 2
"""How many times the usual noise of a saved picture a change must be."""


class Paintings:
    """A subject's keyframes."""

    def __init__(self, views: Views, subject: Subject, run: Run) -> None:
        self._views, self._subject, self._run = views, subject, run
        self.paths = {views.index_of(at): path for at, path in subject.keyframe}

    def look(self, masks: dict[int, Mask]) -> Look:
        """What the painted views show, as references."""
        references = tuple(cropped_reference(self._read(index), mask) for index, mask in masks.items())
        if any(each.is_scenery for each in references):
            return Look(references, transfer="backdrop")
        return Look(references, transfer="wrap" if all(Cylinder.of(each.mask) for each in references) else "parts")

    def region(self, index: int) -> Mask:
        """Where a view is painted."""
        return painted_region(self._views.crop(index, Box(0, 0, *self._views.size(index))), self._read(index))

    def paint(self, index: int) -> Layer:
        """The paint alone. Over its view it gives the painted one, but for the noise that saving that added."""
        whole = Box(0, 0, *self._views.size(index))
        picture, alpha = _cut_out(self.paths[index], self._views, index, self._run)
        source = self._views.crop(index, whole)
        alpha = alpha * _repainted(source, source + alpha[..., None] * (picture - source), alpha)
        box = Box.around(alpha > 0)
        box = box if box.is_empty else box.padded(2).intersection(whole)
        return Layer(box, picture[box.slices].copy(), alpha[box.slices].copy())

    def edit(self, index: int, subject_mask: Mask) -> ViewEdit:
        subject, box = self._subject, edit_box(subject_mask, self._subject)
        source, painted, own = self._views.crop(index, box), self._read(index)[box.slices], subject_mask[box.slices]
        mask = painted_region(source, painted) & (grow(own, subject.grow) if subject.grow else own)
        if np.count_nonzero(mask & own) > _ALL_OF_IT * np.count_nonzero(own):
            mask |= own
        if subject.strength < 1:
            painted = source + np.float32(subject.strength) * (painted - source)
        # The user has already matted the edge, and where there is no paint the picture equals the view.
        alpha = np.maximum(blur(grow(mask, 2).astype(np.float32), 1.0), mask)
        return ViewEdit(Layer(box, painted, alpha), reframe(mask, box, Box(0, 0, *self._views.size(index))))

    def _read(self, index: int) -> Picture:
        return read_version(self.paths[index], self._views, index, self._run)


def read_version(path: PictureFile, views: Views, index: int, run: Run) -> Picture:
    """A user's version of a view; where it is transparent, the view shows."""
    picture, alpha = _cut_out(path, views, index, run)
    if alpha.min() == 1:
        return picture
    return Layer(whole := Box(0, 0, *views.size(index)), picture, alpha).over(views.crop(index, whole))


def _cut_out(path: PictureFile, views: Views, index: int, run: Run) -> tuple[Picture, Matte]:
    (picture, alpha), size = run.files.cut_out(path, views), views.size(index)
    if size_of(alpha) == size or alpha.min() == 1:
        return np.clip(fitted(picture, size, path), 0, 1), resize(alpha, size)
    # The colour of transparent pixels must not bleed into the paint's edge.
    picture, alpha = (fitted(each, size, path) for each in (picture * alpha[..., None], alpha))
    return np.clip(picture / np.maximum(alpha, 1e-4)[..., None], 0, 1), np.clip(alpha, 0, 1)


def _repainted(source: Picture, painted: Picture, alpha: Matte) -> Mask:
    """Down to its faintest edge."""
    if np.mean(alpha == 0) > _A_LAYER:
        return alpha > 0
    plain, change = painted_region(source, painted), strongest(np.abs(painted - source))
    rest = change[~grow(plain, _FAINT_EDGE)]
    noise = np.quantile(rest, 0.9) if rest.size else 0
    changed = change > max(_NOISE_PEAKS * noise, _SAME)
    if noise > _SAME:
        changed &= grow(plain, 3)
    else:
        # Faint specks far from any stroke are another decoder's rounding.
        changed &= grow(plain | shrink(changed, 1.5), _FAINT_EDGE)
    # Paint matches what is under it here and there, by chance.
    return changed | shrink(plain, 2) | (plain & shrink(grow(changed, 2), 2))
