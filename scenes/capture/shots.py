"""A capture in memory: its photos, each with its camera."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np
from natsort import natsorted, ns

from editors.errors import VisCtrlError
from multiview.pictures.views import Views
from multiview.running.store import Shelf, digest
from scenes.capture.alone.aim import UNAIMED, Aim
from scenes.capture.lens import Lens
from scenes.media.colour import to_bytes
from scenes.media.pictures import PictureViews, read_mask
from scenes.media.rasters import Still
from scenes.media.stills import FORMATS, read_header, read_still
from scenes.splats.camera import Camera, Matrix, Point, Similarity
from scenes.splats.paths import tour

MIN_VIEWS = 3
MAX_VIEWS = 10_000


class Points(NamedTuple):
    places: np.ndarray
    colours: np.ndarray
    """8-bit RGB."""


@dataclass(frozen=True)
class Shot:
    path: Path
    name: str
    """Its path below the folder of images."""
    lens: Lens
    camera: Camera
    """The pinhole camera, at the photo's size."""
    number: int = 0
    """Its place in `Capture.source`."""
    valid: Path | None = None
    """A mask of the pixels that training may trust."""

    def picture(self, size: tuple[int, int], still: Still | None = None) -> np.ndarray:
        """The photo, or a version of it, as the pinhole camera saw it: 8-bit sRGB, with alpha if the file has it."""
        still = still or read_still(self.path)
        frame = still.frame() if still.alpha is None else np.dstack([still.frame(), to_bytes(still.alpha)])
        return self.as_pinhole(frame, size)

    def solid(self, size: tuple[int, int]) -> np.ndarray:
        """Where the photo is opaque."""
        has_alpha = read_header(self.path).has_alpha
        return self.picture(size)[..., -1] > 230 if has_alpha else np.ones(size[::-1], bool)

    def trusted(self, size: tuple[int, int]) -> np.ndarray | None:
        return None if self.valid is None else self.as_pinhole(read_mask(self.valid) * np.uint8(255), size) > 127

    def as_pinhole(self, picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A picture of this photo's pixels, undistorted at this size."""
        # Undistorting blurs a little, which a later shrink hides.
        larger = min(picture.shape[1], 2 * size[0]), min(picture.shape[0], 2 * size[1])
        straight = self.lens.undistort(cv2.resize(picture, larger, interpolation=cv2.INTER_AREA))
        return cv2.resize(straight, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Capture:
    shots: Sequence[Shot]
    source: Views
    """The pictures as the user numbers and names them. It may hold more than were posed."""
    points: Points | None = None
    missing: int = 0
    """How many listed images were not there."""
    applied: Similarity = field(default_factory=Similarity)
    """What took the coordinates of the camera solve to this capture's, if a converter recorded it."""
    shelf: Shelf | None = None
    """Keeps pictures that were made for this capture from being cleared out of the cache."""
    aim: Aim = UNAIMED
    """For views that were rendered of a splat file: what was given or found for them, in the file's coordinates."""
    turn: Sequence[Camera] = ()
    """For such views, a smoother way round the object than from one of them to the next."""

    def __len__(self) -> int:
        return len(self.shots)

    @property
    def cameras(self) -> list[Camera]:
        return [shot.camera for shot in self.shots]

    @cached_property
    def fingerprint(self) -> str:
        shots = [(s.path, s.valid, repr(s.lens), s.camera.axes, s.camera.position) for s in self.shots]
        return digest((shots, self.points))

    @cached_property
    def path(self) -> list[int]:
        """The shots in an order in which each is near the one before."""
        return tour(self.cameras)

    def moved(self, change: Similarity) -> "Capture":
        shots = [replace(shot, camera=shot.camera.moved(change)) for shot in self.shots]
        points = self.points and self.points._replace(places=change(self.points.places))
        turn = [camera.moved(change) for camera in self.turn]
        return replace(self, shots=shots, points=points, turn=turn, applied=self.applied.then(change))


class Listed(NamedTuple):
    """What a camera file says of one image."""

    path: Path
    lens: Lens
    axes: Matrix
    position: Point
    valid: Path | None = None


def assemble(listing: Path, entries: Sequence[Listed | None], points: Points | None = None) -> Capture:
    """The capture of the listed images that exist, in the natural order of their names."""
    present = natsorted(filter(None, entries), key=lambda each: str(each.path), alg=ns.PATH | ns.IGNORECASE)
    if len(present) < MIN_VIEWS:
        counts = f"{len(entries)} posed views, of which {len(present)} have an image"
        raise VisCtrlError(f"{listing} has {counts}. A scene needs at least {MIN_VIEWS}: check its paths and cameras.")
    paths = [each.path for each in present]
    absolute = [os.path.normpath(path.absolute()) for path in paths]
    shared = os.path.commonpath([Path(path).parent for path in absolute])
    names = [Path(path).relative_to(shared).as_posix() for path in absolute]
    shots = [_shot(entry, names[number], number) for number, entry in enumerate(present)]
    resized = [
        (shot, entry) for shot, entry in zip(shots, present, strict=True) if shot.lens.stored != entry.lens.stored
    ]
    # Captures are resized as a whole. An odd size among posed ones is more likely another picture, or a wrong camera.
    for shot, entry in resized if len(resized) < len(shots) else ():
        if not any(re.fullmatch(r"images_\d+", part) for part in shot.path.parts):
            raise _wrong_size(entry, shot.lens.stored)
    if not np.ptp([shot.camera.position for shot in shots], axis=0).any():
        raise VisCtrlError(f"All cameras in {listing} stand at one point. A scene needs views from different places.")
    return Capture(shots, PictureViews(paths, names), points, len(entries) - len(present))


def check_view_count(path: Path, count: int) -> None:
    if count > MAX_VIEWS:
        raise VisCtrlError(f"{path} has {count:,} views, past the limit of {MAX_VIEWS:,}. Use a part of them.")


def _shot(entry: Listed, name: str, number: int) -> Shot:
    path = entry.path
    if not (np.isfinite(entry.axes).all() and np.isfinite(entry.position).all()):
        raise VisCtrlError(f"The camera of {path} has no valid pose. Solve the cameras again, or remove that view.")
    stored, orientation, _ = read_header(path)
    # COLMAP and nerfstudio ignore EXIF rotation, so a camera describes the stored pixels unless its shape says not.
    if _is_copy_of(stored, entry.lens.stored) and sum(orientation) % 2 == 0:
        lens = replace(entry.lens, orientation=orientation) if any(orientation) else entry.lens
    elif _is_copy_of(upright := orientation.pair(*stored), entry.lens.stored):
        lens, stored = entry.lens, upright
    else:
        raise _wrong_size(entry, stored)
    lens = lens if stored == lens.stored else lens.rescaled(stored)
    return Shot(path, name, lens, lens.camera(entry.axes, entry.position), number, entry.valid)


def _is_copy_of(size: tuple[int, int], posed: tuple[int, int]) -> bool:
    """Whether an image has its camera's shape, with each side rounded either way."""
    return abs(size[0] * posed[1] - size[1] * posed[0]) <= sum(posed)


def _wrong_size(entry: Listed, size: tuple[int, int]) -> VisCtrlError:
    sizes = "{}x{}, but its camera is for {}x{}".format(*size, *entry.lens.stored)
    return VisCtrlError(f"{entry.path} is {sizes}. Use the images that were posed, or resize all of them alike.")


def find_file(folder: Path, listed: str) -> Path | None:
    """The file that a camera file means: Windows separators, no suffix and shrunk copies are all in use."""
    given = PurePosixPath(listed.replace("\\", "/"))
    if "://" in listed or given.root == "//":
        raise VisCtrlError(f"The capture lists the address {listed}. Only local files are opened: download it first.")
    # A path from another machine still ends in the right names.
    tails = [given, *(PurePosixPath(*given.parts[at:]) for at in range(1, len(given.parts) - 1))]
    places = [folder / tail for tail in tails]
    if not (folder / "images").is_dir():
        shrunk = [tail.parts[1:] for tail in tails if tail.parts[:1] == ("images",)]
        places += [folder.joinpath(f"images_{factor}", *rest) for factor in (2, 4, 8) for rest in shrunk]
    for place in places:
        if place.is_file():
            return place
        if place.suffix.lower() not in FORMATS:
            for found in sorted(place.parent.glob(glob.escape(place.name) + ".*")):
                if found.stem == place.name and found.suffix.lower() in FORMATS:
                    return found
    return None
