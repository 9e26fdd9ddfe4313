"""Users' own versions of views: those painted by hand, and those that another tool edited."""

import numpy as np

from editors.base import Look, Mask, Picture
from editors.pixels.filters import blur, grow, resize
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


class Paintings:
    """A subject's keyframes."""

    def __init__(self, views: Views, subject: Subject, run: Run) -> None:
        self._views, self._subject, self._run = views, subject, run
        self.paths = {views.index_of(at): path for at, path in subject.keyframe}

    def look(self, masks: dict[int, Mask]) -> Look:
        """What the painted views show, as references."""
        return Look(tuple(cropped_reference(self._read(index), mask) for index, mask in masks.items()))

    def region(self, index: int) -> Mask:
        """Where a view is painted."""
        return painted_region(self._views.crop(index, Box(0, 0, *self._views.size(index))), self._read(index))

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
    size = views.size(index)
    picture, opaque = run.files.picture(path, views)
    picture = np.clip(fitted(picture, size, path), 0, 1)
    if opaque is None:
        return picture
    return np.where(resize(opaque, size)[..., None], picture, views.crop(index, Box(0, 0, *size)))
