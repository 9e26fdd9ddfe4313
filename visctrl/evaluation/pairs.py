"""A source and its edit, view by view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from editors.base import Mask
from editors.errors import VisCtrlError
from editors.pixels.filters import resize, scaled, size_of
from multiview.pictures.views import Frame, PictureFile, Views
from multiview.settings.in_memory import Place
from scenes.media.io import open_clip, open_photo
from scenes.media.memory.views import MemoryViews, is_one_picture
from scenes.media.pictures import MediaFiles, PictureViews, list_pictures
from scenes.media.stills import FORMATS
from visctrl.jobs.options import AnyPicture

Source = AnyPicture | Iterable[Any] | Views


@dataclass(frozen=True)
class Pair:
    """One view before and after. All three have one size."""

    source: Frame
    edited: Frame
    mask: Mask | None

    def within(self, side: int) -> "Pair":
        size = size_of(self.source)
        return self if max(size) <= side else self.at(scaled(size, side / max(size)))

    def at(self, size: tuple[int, int]) -> "Pair":
        mask = None if self.mask is None else resize(self.mask, size)
        return Pair(resize(self.source, size), resize(self.edited, size), mask)


class Pairs:
    def __init__(self, source: Source, edited: Source, masks: Place | None) -> None:
        self._source, self._edited = _open(source), _open(edited)
        self._files = files = MediaFiles()
        if isinstance(edited, str | PathLike) and Path(edited).is_dir():
            renders = files.matching(Path(edited), self._source)
            self._edited = PictureViews([each for each in renders if isinstance(each, Path)])
        if len(self._source) != len(self._edited):
            raise VisCtrlError(
                f"The source has {len(self)} views and the edit {len(self._edited)}. Give an edit of this source."
            )
        self._masks: Sequence[PictureFile] = ()
        if masks and files.has_one_per_view(masks):
            self._masks = files.matching(masks, self._source)
        elif masks and len(self) == 1:
            self._masks = [masks]
        elif masks:
            raise VisCtrlError(f"{masks} is no folder or clip. Give --masks one with a mask for every view.")
        # Faults that every view shares are found before any model is loaded.
        next(iter(self))

    def __len__(self) -> int:
        return len(self._source)

    def __iter__(self) -> Iterator[Pair]:
        for index in range(len(self)):
            mask = self._files.mask(self._masks[index]) if self._masks else None
            pair = Pair(self._source.frame(index), self._edited.frame(index), mask)
            width, height = size_of(pair.source)
            for role, picture in (("edit", pair.edited), ("mask", mask)):
                if picture is not None and abs(picture.shape[1] / len(picture) * height / width - 1) > 0.02:
                    raise VisCtrlError(
                        f"View {index} is {width}x{height} but its {role} is {picture.shape[1]}x{len(picture)}. "
                        "Give pictures of the same shape."
                    )
            # Renders are often smaller than the photos. Enlarging them would count their blur as a change.
            yield pair.at(min((width, height), size_of(pair.edited)))


def _open(source: Any) -> Views:
    if isinstance(source, str | PathLike):
        if Path(source).is_dir():
            return PictureViews(list_pictures(Path(source)))
        if Path(source).suffix.lower() in FORMATS:
            return open_photo(Path(source))
        return open_clip(source)
    return source if isinstance(source, Views) else MemoryViews([source] if is_one_picture(source) else source)
