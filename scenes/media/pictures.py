"""Pictures, masks and folders of them, as the pipeline wants them."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np
from natsort import natsorted, ns

from editors.base import Mask, Picture
from editors.errors import VisCtrlError
from multiview.geometry import Box
from multiview.layers import to_frame
from multiview.store import digest
from multiview.views import Frame, Views
from scenes.media.colour import to_bytes, to_float
from scenes.media.rasters import Raster, Still
from scenes.media.stills import FORMATS, encode_png, opened, orientation_of, read_size, read_still


def read_picture(path: Path) -> tuple[Picture, Mask | None]:
    """An upright sRGB picture, and where it is opaque if parts of it are not."""
    still = read_still(Path(path))
    return still.space.to_srgb(to_float(still.samples)), _opaque(still)


def _opaque(still: Still) -> Mask | None:
    opaque = None if still.alpha is None else to_bytes(still.alpha) > 127
    return None if opaque is None or opaque.all() else opaque


def read_mask(path: Path) -> Mask:
    """The alpha channel if it is used; otherwise the labels above 0, or the brighter half of a soft or lossy mask."""
    with opened(Path(path)) as image:
        if image.mode == "P" and not image.has_transparency_data:
            labels, colours = np.asarray(image), np.reshape(image.getpalette() or [], (-1, 3))
            used = np.unique(labels)
            if np.ptp(colours[used], axis=1).any():
                # In a coloured palette the background is black, or else label 0.
                black = used[~colours[used].any(1)]
                return ~np.isin(orientation_of(image).apply(labels), black if len(black) else 0)
    still = read_still(Path(path))
    if (opaque := _opaque(still)) is not None:
        return opaque
    levels = np.maximum(np.maximum(still.samples[..., 0], still.samples[..., 1]), still.samples[..., 2])
    brightest = int(levels.max())
    # Small numbers are labels, such as 0/1 or 0/1/2.
    return levels > (0 if brightest < 32 else brightest // 2)


def write_png(path: Path, array: np.ndarray) -> None:
    """Grey, RGB or RGBA: 8 or 16 bits as they are; a mask or floats from 0 to 1 in 8 bits."""
    Path(path).write_bytes(encode_png(array if array.dtype in (np.uint8, np.uint16) else to_frame(array)))


def list_pictures(folder: Path) -> list[Path]:
    """A folder's pictures in natural order (2.png before 10.png), without hidden and other files."""
    try:
        found = [path for path in Path(folder).iterdir() if path.suffix.lower() in FORMATS and path.name[0] != "."]
    except OSError as error:
        raise VisCtrlError(f"Can't read the folder {folder}: {error.strerror}. Check the path.") from None
    if not found:
        raise VisCtrlError(f"{folder} holds no pictures. Give a folder of PNG, JPEG, TIFF, WebP, AVIF or HEIC files.")
    return natsorted(sorted(found), key=lambda path: path.stem, alg=ns.IGNORECASE)


class RasterViews(Views):
    """Views that keep their file's own samples."""

    @abstractmethod
    def raster(self, index: int) -> Raster: ...

    def crop(self, index: int, box: Box) -> Picture:
        return self.raster(index).crop(box)


def raster_of(views: Views, index: int) -> Raster:
    return views.raster(index) if isinstance(views, RasterViews) else Still(views.frame(index))


class PictureViews(RasterViews):
    """One picture file a view. They may differ in size."""

    def __init__(self, paths: Sequence[Path], names: Sequence[str] | None = None) -> None:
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
        return digest(self.paths)

    def _read(self, index: int) -> tuple[Still, Frame]:
        recent = self._recent
        if index not in recent:
            still = read_still(self.paths[index])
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

    @cached_property
    def fingerprint(self) -> str:
        return digest((self.whole.fingerprint, self.first, self.stop))


class MediaFiles:
    """Opens the files that settings name."""

    def picture(self, path: Path) -> tuple[Picture, Mask | None]:
        return read_picture(path)

    def mask(self, path: Path) -> Mask:
        return read_mask(path)

    def matching(self, folder: Path, views: Views) -> list[Path]:
        """The folder's picture for each view: by name, or else in natural order."""
        paths = list_pictures(folder)
        # COLMAP names the mask of a.jpg a.jpg.png.
        by_stem = {PurePath(path.stem).stem: path for path in paths} | {path.stem: path for path in paths}
        stems = [PurePath(views.name(index)).stem for index in range(len(views))]
        if isinstance(views, Part) and len(paths) == len(views.whole):
            return self.matching(folder, views.whole)[views.first : views.stop]
        if len(set(stems)) == len(stems) and by_stem.keys() >= set(stems):
            return [by_stem[stem] for stem in stems]
        if len(paths) != len(views):
            raise VisCtrlError(f"{folder} has {len(paths)} pictures for {len(views)} views. Give one for each view.")
        return paths
