"""The pixels about a mask's outline, which may mix the subject with what is behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from editors.base import Mask, Matte
from editors.pixels.filters import depth, size_of
from multiview.pictures.geometry import Box
from multiview.settings import Subject

REACH = 16
"""How far past its mask a subject's hair or blur is looked for, at most."""
_RUN = 16_384
"""Pixels worked on at once. This bounds memory, and OpenCV samples no more than 32,767 in a row."""


def edit_box(mask: Mask, subject: Subject) -> Box:
    """All that an edit of this mask may touch."""
    return Box.around(mask).padded(subject.grow + REACH + int(3 * subject.feather)).clipped(size_of(mask))


def signed_depth(mask: Mask) -> Matte:
    """The distance from the outline, which runs between pixels; negative outside."""
    inside, outside = depth(mask), depth(~mask)
    return inside - outside + (np.float32(0.5) - mask)


@dataclass(frozen=True)
class Pixels:
    """Some of a picture's pixels. Their values come with the channel first, which is many times faster in numpy."""

    places: np.ndarray
    """Counted along the rows."""
    x: np.ndarray
    y: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(_flat(values).take(self.places, 0).T)

    def put(self, values: np.ndarray, new: np.ndarray) -> None:
        _flat(values)[self.places] = new.T


def runs(where: Mask) -> Iterator[Pixels]:
    return runs_at(np.flatnonzero(where), where.shape[1])


def runs_at(places: np.ndarray, width: int) -> Iterator[Pixels]:
    for first in range(0, len(places), _RUN):
        y, x = np.divmod(run := places[first : first + _RUN], width)
        yield Pixels(run, x.astype(np.float32), y.astype(np.float32))


def dot(first: np.ndarray | Sequence[np.ndarray], second: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
    """Of colours whose channel comes first."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def _flat(values: np.ndarray) -> np.ndarray:
    assert values.flags.c_contiguous
    return values.reshape(-1, *values.shape[2:])
