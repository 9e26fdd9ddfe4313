"""Whatever a user gives as a capture: camera files, bare photos, a video, or splats alone."""

from functools import partial
from pathlib import Path

import numpy as np

from editors.errors import VisCtrlError
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.store import Store
from multiview.subjects.selection import hints_by_view
from scenes.capture.formats import find_cameras, read_cameras
from scenes.capture.lens import Lens
from scenes.capture.posing import pose
from scenes.capture.shots import Capture, Shot
from scenes.media.io import open_clip
from scenes.media.pictures import PictureViews, list_pictures, write_png
from scenes.media.stills import FORMATS
from scenes.splats.camera import Camera
from scenes.splats.files import SUFFIXES, read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.paths import orbit
from scenes.splats.render import render

_RINGS = ((15, 16), (55, 8), (-25, 8))
"""Elevations in degrees, and the views at each."""
_ORBIT_SIDE = 512


def is_splat_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def open_views(path: Path, store: Store) -> Views:
    """The pictures that a selection refers to. Nothing is posed or trained for them."""
    opened = _open(path, store)
    return opened.source if isinstance(opened, Capture) else opened


def open_capture(path: Path, run: Run) -> Capture:
    with run.stage("read"):
        opened = _open(path, run.store)
    if isinstance(opened, Capture):
        if opened.missing:
            run.progress.say(f"Skipped {opened.missing} listed images that are missing; {len(opened)} remain.")
        return opened
    from multiview.pipeline import check

    check(opened, run)
    subjects = run.settings.all_subjects()
    wanted = [number for each in subjects for number in hints_by_view(opened, each)]
    wanted += [opened.index_of(at) for each in subjects for at in (each.at, *dict(each.keyframe))]
    return pose(path, opened, wanted, run)


def _open(path: Path, store: Store) -> Capture | Views:
    if not path.exists():
        raise VisCtrlError(f"{path} does not exist. Give a capture's folder, a video or a splat file.")
    if is_splat_file(path):
        return _rendered(path, store)
    if cameras := find_cameras(path):
        return read_cameras(cameras)
    if path.is_dir():
        return PictureViews(_photos_in(path))
    if path.suffix.lower() in FORMATS:
        raise VisCtrlError(f"{path} is one picture. Give the folder of all views, or edit it with 'visctrl image'.")
    return open_clip(path)


def _photos_in(folder: Path) -> list[Path]:
    for place in (folder / "images", folder):
        if place.is_dir() and any(path.suffix.lower() in FORMATS for path in place.iterdir()):
            return list_pictures(place)
    raise VisCtrlError(f"{folder} has no cameras and no photos. Give a transforms.json, a COLMAP model or photos.")


def _rendered(path: Path, store: Store) -> Capture:
    """Views from all around, over white. Their alpha keeps the outline when the Gaussians are retrained."""
    file = read_splats(path)
    splats, shelf = file.splats(), store.shelf("orbit", path, _RINGS, _ORBIT_SIDE)
    shots = []
    for number, camera in enumerate(orbit(splats, file.up, _RINGS, _ORBIT_SIDE)):
        picture = shelf.file(f"{number:05d}.png", partial(_write_cut_out, splats, camera))
        shots.append(Shot(picture, picture.name, Lens.pinhole(camera), camera, number))
    return Capture(shots, PictureViews([shot.path for shot in shots]), shelf=shelf)


def _write_cut_out(splats: Splats, camera: Camera, path: Path) -> None:
    drawn = render(splats, camera)
    write_png(path, to_frame(np.dstack([drawn.over(1.0).numpy(), drawn.alpha.numpy()])))
