"""Tracking through a few of the views, where something else, such as a scene's Gaussians, finds the rest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from editors.base import Mask
from multiview.pictures.views import Frame, Masks, Views
from multiview.running.run import Run
from multiview.running.store import digest
from multiview.settings import Subject
from multiview.subjects.tracking import LazyMasks, track


def glanced(views: Views, subject: Subject, selected: dict[int, Mask], chosen: Sequence[int], run: Run) -> Masks:
    """As `track`, with empty masks in the views that are not chosen. Whatever the user said of a view is heard."""
    if subject.corrections or (subject.mask and run.files.has_one_per_view(subject.mask)):
        return track(views, subject, selected, run)
    places = {index: place for place, index in enumerate(sorted({*chosen, *selected}))}
    few = {places[index]: mask for index, mask in selected.items()}
    masks = track(_Some(views, list(places)), Subject(invert=subject.invert), few, run)

    def read(index: int) -> Mask:
        return masks[places[index]] if index in places else np.zeros(views.size(index)[::-1], bool)

    return LazyMasks(digest((masks.key, list(places))), len(views), read)


class _Some(Views):
    def __init__(self, views: Views, indices: Sequence[int]) -> None:
        self._views, self._indices = views, indices

    def __len__(self) -> int:
        return len(self._indices)

    def frame(self, index: int) -> Frame:
        return self._views.frame(self._indices[index])

    @cached_property
    def fingerprint(self) -> str:
        return digest((self._views.fingerprint, self._indices))
