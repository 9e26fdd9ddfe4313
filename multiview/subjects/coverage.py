"""Masks that say how much of each pixel is the subject, as a compositor's mattes do."""

from collections.abc import Sequence

import numpy as np

from editors.base import Mask
from editors.pixels.filters import overlap, resize, size_of
from multiview.pictures.views import PictureFile, Views
from multiview.running.run import Run
from multiview.settings import Subject

_UNCHANGED = 0.99
"""The least overlap of an edited region with the user's. A correction or an editor may have changed its outline."""


class Coverages:
    """One soft mask in a clip only starts the tracker, or its frame would stand out from the rest."""

    def __init__(self, views: Views, subject: Subject, run: Run) -> None:
        self._files, self._is_inverted = run.files, subject.invert
        self._paths: Sequence[PictureFile] = ()
        if subject.mask and run.files.has_one_per_view(subject.mask):
            self._paths = run.files.matching(subject.mask, views)
        elif subject.mask and len(views) == 1:
            self._paths = [subject.mask]

    def of(self, index: int, region: Mask) -> np.ndarray | None:
        """From 0 to 255 at the view's size, if the user gave one for this edited region."""
        coverage = self._files.coverage(self._paths[index]) if self._paths else None
        if coverage is None:
            return None
        coverage = resize(255 - coverage if self._is_inverted else coverage, size_of(region))
        is_same = overlap((coverage > 159) | (region & (coverage > 95)), region) >= _UNCHANGED
        return coverage if is_same else None
