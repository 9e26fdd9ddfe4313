"""Parts of a subject, or things in front of it, that the user wants left as they are."""

import numpy as np

from editors.base import Mask
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track


class Kept:
    """Making it selects them, so that whatever fails does so before the long work."""

    def __init__(self, views: Views, subject: Subject, run: Run) -> None:
        self._views, self._run = views, run
        parts = [Subject(at=subject.at, point=(point,)) for point in subject.keep]
        parts += [Subject(at=subject.at, mask=subject.keep_mask)] if subject.keep_mask else []
        self._selected = [(part, select_all(views, part, run)) for part in parts]
        self._followed: list[Masks] | None = None

    def follow(self) -> None:
        """Find them in every view. Until then they are known only where they were selected."""
        self._followed = [track(self._views, part, selected, self._run) for part, selected in self._selected]

    def mask(self, index: int) -> Mask | None:
        if self._followed is None:
            masks = [selected[index] for _, selected in self._selected if index in selected]
        else:
            masks = [each[index] for each in self._followed]
        return np.any(masks, axis=0) if masks else None
