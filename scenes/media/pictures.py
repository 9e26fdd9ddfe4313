"""Pictures, masks and folders of them, as the pipeline wants them."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
from natsort import natsorted, ns

from editors.base import Mask, Matte, Picture
from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame, FrameOf, PictureFile, Views
from multiview.running.store import digest
from multiview.settings.in_memory import InMemory, Place
from scenes.media.colour import ColourSpace, to_float
from scenes.media.kinds import picture_kind
from scenes.media.masks import LOSSY_KINDS, coverage_of, mask_of, mask_of_picture, palette_labels
from scenes.media.memory.samples import given_coverage, given_mask, given_picture
from scenes.media.rasters import Raster, Still
from scenes.media.sequences import files_of, is_pattern
from scenes.media.stills import (
    FORMATS,
    KINDS_IN_WORDS,
    encode_png,
    is_animated,
    opened,
    read_size,
    read_still,
)

if TYPE_CHECKING:
    from scenes.media.video.reader import VideoViews

_LOSSLESS_CODECS = "ffv1", "png", "apng", "gif", "qtrle", "rawvideo"


def read_picture(path: Path) -> tuple[Picture, Mask | None]:
    """An upright sRGB picture, and where it is opaque if parts of it are not."""
    still = read_still(Path(path))
    return still.crop(still.whole), still.opaque()


def read_mask(path: Path) -> Mask:
    """What a picture selects: its opaque part, its labels above 0, or the brighter half of a ramp."""
    path = Path(path)
    # Pillow alone gives the indices. It opens every palette picture, but not every other.
    with suppress(VisCtrlError), opened(path) as image:
        if (labelled := palette_labels(image)) is not None:
            return labelled
    return mask_of_picture(read_still(path), picture_kind(path) in LOSSY_KINDS)


def write_png(path: Path, array: np.ndarray) -> None:
    """Grey, RGB or RGBA: 8 or 16 bits as they are; a mask or floats from 0 to 1 in 8 bits."""
    Path(path).write_bytes(encode_png(array if array.dtype in (np.uint8, np.uint16) else to_frame(array)))


def list_pictures(folder: Path, nested: bool = False) -> list[Path]:
    """A folder's pictures in natural order (2.png before 10.png), without hidden and other files; or a pattern's."""
    folder = Path(folder)
    try:
        if is_pattern(folder):
            if found := files_of(folder):
                return found
            raise VisCtrlError(f"No file is named like {folder}. Check the path and the number of digits.")
        entries = [path.relative_to(folder) for path in (folder.rglob("*") if nested else folder.iterdir())]
    except OSError as error:
        raise VisCtrlError(f"Can't read the folder {folder}: {error.strerror}. Check the path.") from None
    found = [path for path in entries if path.suffix.lower() in FORMATS and all(part[0] != "." for part in path.parts)]
    if not found:
        raise VisCtrlError(f"{folder} holds no pictures. Give a folder of {KINDS_IN_WORDS} files.")
    return [folder / path for path in natsorted(sorted(found), key=_without_suffix, alg=ns.IGNORECASE)]


def _without_suffix(name: str | PurePath) -> str:
    return PurePath(name).with_suffix("").as_posix()


class RasterViews(Views):
    """Views that keep their file's own samples."""

    colour_space: str | None = None
    """The full name of the space that the user says they are in, whatever their tags."""

    @abstractmethod
    def raster(self, index: int) -> Raster: ...

    def crop(self, index: int, box: Box) -> Picture:
        return self.raster(index).crop(box)


def raster_of(views: Views, index: int) -> Raster:
    return views.raster(index) if isinstance(views, RasterViews) else Still(views.frame(index))


class PictureViews(RasterViews):
    """One picture file a view. They may differ in size."""

    def __init__(
        self, paths: Sequence[Path], names: Sequence[str] | None = None, colour_space: str | None = None
    ) -> None:
        self.colour_space = colour_space
        self.paths = [Path(path) for path in paths]
        self._names = list(names or (path.name for path in self.paths))
        self._sizes: dict[int, tuple[int, int]] = {}
        # Two, because motion is measured between neighbours.
        self._recent: dict[int, tuple[Still, Frame]] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_recent": {}}

    def raster(self, index: int) -> Still:
        return self._read(index)[0]

    def frame(self, index: int) -> Frame:
        return self._read(index)[1]

    def size(self, index: int) -> tuple[int, int]:
        if index not in self._sizes:
            self._sizes[index] = read_size(self.paths[index])
        return self._sizes[index]

    def name(self, index: int) -> str:
        return self._names[index]

    @cached_property
    def fingerprint(self) -> str:
        return digest((self.paths, self.colour_space))

    def _read(self, index: int) -> tuple[Still, Frame]:
        recent = self._recent
        if index not in recent:
            still = read_still(self.paths[index], self.colour_space)
            recent = self._recent = dict(list(recent.items())[-1:]) | {index: (still, still.frame())}
        return recent[index]


class Part(RasterViews):
    """A run of a clip's frames, numbered from 0."""

    def __init__(self, whole: Views, first: int, stop: int) -> None:
        self.whole, self.first, self.stop = whole, first, stop

    def __len__(self) -> int:
        return self.stop - self.first

    def raster(self, index: int) -> Raster:
        return raster_of(self.whole, self.first + index)

    def frame(self, index: int) -> Frame:
        return self.whole.frame(self.first + index)

    def size(self, index: int) -> tuple[int, int]:
        return self.whole.size(self.first + index)

    def name(self, index: int) -> str:
        return self.whole.name(self.first + index)

    def index_of(self, at: int | str) -> int:
        """An index into the part stays as it is. Names and other numbers are found in the whole clip."""
        if isinstance(at, int) and 0 <= at < len(self):
            return at
        index = self.whole.index_of(at)
        if not self.first <= index < self.stop:
            raise VisCtrlError(
                f"Frame {at} is outside --start and --end, which hold frames {self.first} to {self.stop - 1}. "
                "Use one of those, or a longer part."
            )
        return index - self.first

    @cached_property
    def fingerprint(self) -> str:
        return digest((self.whole.fingerprint, self.first, self.stop))


class MediaFiles:
    """Opens the files that settings name, and the pictures in memory that stand in for them."""

    def __init__(self) -> None:
        self._clips: dict[Path, VideoViews] = {}

    def picture(self, path: PictureFile, like: Views | None = None) -> tuple[Picture, Mask | None]:
        """If it is a version of one of the views `like`, it is in the colour space that the user named for those."""
        still = self._version(path, like)
        return still.crop(still.whole), still.opaque()

    def cut_out(self, path: PictureFile, like: Views | None = None) -> tuple[Picture, Matte]:
        still = self._version(path, like)
        alpha = np.ones(still.size[::-1], np.float32) if still.alpha is None else to_float(still.opacity())
        return still.crop(still.whole), np.nan_to_num(alpha).clip(0, 1)

    def _version(self, path: PictureFile, like: Views | None) -> Still:
        still = self._still(path)
        like = like.whole if isinstance(like, Part) else like
        if isinstance(like, RasterViews) and like.colour_space:
            # What is saved from a plate in another format is converted, and what is saved from other views is not.
            plate = picture_kind(like.paths[0]) if isinstance(like, PictureViews) else None
            if (still.origin and still.origin.kind) == (plate if plate in ("EXR", "DPX") else None):
                still = replace(still, space=ColourSpace.named(like.colour_space))
        return still

    def mask(self, path: PictureFile) -> Mask:
        place, number = path if isinstance(path, FrameOf) else (path, None)
        if isinstance(place, InMemory):
            return given_mask(place.pixels(number or 0), path)
        if number is None:
            return read_mask(place)
        return mask_of(self._still(path), self._clip(place).codec not in _LOSSLESS_CODECS)

    def coverage(self, path: PictureFile) -> np.ndarray | None:
        place, number = path if isinstance(path, FrameOf) else (path, None)
        if isinstance(place, InMemory):
            return given_coverage(place.pixels(number or 0), path)
        if number is None:
            return coverage_of(read_still(place), picture_kind(place) in LOSSY_KINDS)
        return coverage_of(self._still(path), self._clip(place).codec not in _LOSSLESS_CODECS)

    def has_one_per_view(self, path: Place) -> bool:
        """Whether this is a folder, a pattern or a clip, and not a single picture."""
        if isinstance(path, InMemory):
            return len(path) > 1
        return path.is_dir() or is_pattern(path) or (path.is_file() and is_clip(path))

    def every_picture(self, path: Place, views: Views) -> Sequence[PictureFile]:
        """Subfolders count if the views have them, as the cameras of a rig do."""
        if isinstance(path, InMemory) or path.is_file():
            count = len(path if isinstance(path, InMemory) else self._clip(path))
            return [FrameOf(path, number) for number in range(count)]
        return list_pictures(path, nested=any(len(PurePath(views.name(n)).parts) > 1 for n in range(len(views))))

    def matching(self, folder: Place, views: Views) -> Sequence[PictureFile]:
        """The picture of a folder, a pattern or a clip for each view: by name, or else in order."""
        paths = self.every_picture(folder, views)
        if isinstance(views, Part) and len(paths) == len(views.whole):
            return self.matching(folder, views.whole)[views.first : views.stop]
        named = {}
        if isinstance(folder, Path):
            root = folder if folder.is_dir() else folder.parent
            named = {_without_suffix(path.relative_to(root)): path for path in paths if isinstance(path, Path)}
        # COLMAP names the mask of a.jpg a.jpg.png.
        named = {_without_suffix(name): path for name, path in named.items()} | named
        names = [PurePath(views.name(index)) for index in range(len(views))]
        for keys in ([_without_suffix(name) for name in names], [name.stem for name in names]):
            if len(set(keys)) == len(keys) and named.keys() >= set(keys):
                return [named[key] for key in keys]
        if len(paths) != len(views):
            raise VisCtrlError(f"{folder} has {len(paths)} pictures for {len(views)} views. Give one for each view.")
        return paths

    def _still(self, path: PictureFile) -> Still:
        place, number = path if isinstance(path, FrameOf) else (path, None)
        if isinstance(place, InMemory):
            return given_picture(place.pixels(number or 0), path).still
        return read_still(Path(place)) if number is None else self._clip(place).raster(number).still()

    def _clip(self, path: Path) -> "VideoViews":
        from scenes.media.video.reader import VideoViews

        if path not in self._clips:
            self._clips[path] = VideoViews(path)
        return self._clips[path]


def is_clip(path: Path) -> bool:
    """Whether a file is a video or an animation. One that is neither is judged by its suffix, to name its fault."""
    return is_animated(path) if picture_kind(path) else path.suffix.lower() not in FORMATS
