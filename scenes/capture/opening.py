"""Whatever a user gives as a capture: camera files, bare photos, a video, or splats alone."""

from pathlib import Path

from editors.errors import VisCtrlError
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.store import Store
from multiview.subjects.selection import hints_by_view
from scenes.capture.alone.aim import UNAIMED, Aim
from scenes.capture.alone.rendering import rendered_capture
from scenes.capture.formats import find_cameras, read_cameras
from scenes.capture.posing import pose
from scenes.capture.shots import Capture
from scenes.media.io import open_clip
from scenes.media.pictures import PictureViews, list_pictures
from scenes.media.stills import FORMATS
from scenes.splats.files import is_splat_file, read_splats


def open_views(path: Path, store: Store, aim: Aim = UNAIMED) -> Views:
    """The pictures that a selection refers to. Nothing is posed or trained for them."""
    opened = _open(path, store, aim)
    return opened.source if isinstance(opened, Capture) else opened


def open_capture(path: Path, run: Run) -> Capture:
    with run.stage("read"):
        opened = _open(path, run.store, UNAIMED)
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


def _open(path: Path, store: Store, aim: Aim) -> Capture | Views:
    if not path.exists():
        raise VisCtrlError(f"{path} does not exist. Give a capture's folder, a video or a splat file.")
    if is_splat_file(path):
        return rendered_capture(read_splats(path), store, aim)
    aim.refuse_for(path)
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
