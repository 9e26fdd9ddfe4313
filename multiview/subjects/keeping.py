"""Parts of a subject, or things in front of it, that the user wants left as they are."""

import numpy as np

from editors.base import Mask
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import part, read_mask
from multiview.subjects.tracking import track


class Kept:
    """Making it selects them, so that whatever fails does so before the long work."""

    def __init__(self, views: Views, subject: Subject, selected: dict[int, Mask], run: Run) -> None:
        self._views, self._run, self._at = views, run, views.index_of(subject.at)
        self._parts = self._clicked(subject, selected) if subject.keep else []
        self._followed: list[Masks] = []
        path = subject.keep_mask
        self._paths = run.files.matching(path, views) if path and run.files.has_one_per_view(path) else ()
        if path:
            given = read_mask(self._paths[self._at] if self._paths else path, views.size(self._at), run)
            self._parts += [given] if given.any() and not self._paths else []

    def _clicked(self, subject: Subject, selected: dict[int, Mask]) -> list[Mask]:
        frame = self._views.frame(self._at)
        # Where the subject is not known yet, a part is judged beside the whole view.
        edited = selected[self._at] ^ subject.invert if self._at in selected else np.ones(frame.shape[:2], bool)
        parts: list[Mask] = []
        for x, y in subject.keep:
            if not any(each[int(y), int(x)] for each in parts):
                parts.append(part(frame, edited, (x, y), self._run))
        return parts

    def follow(self) -> None:
        """Find them in every view. Until then they are known only where they were selected."""
        self._followed = [track(self._views, Subject(), {self._at: each}, self._run) for each in self._parts]

    def mask(self, index: int) -> Mask | None:
        masks = self._parts if index == self._at else [each[index] for each in self._followed]
        if self._paths:
            masks = [*masks, read_mask(self._paths[index], self._views.size(index), self._run)]
        return np.any(masks, axis=0) if masks else None
