"""Cameras for photos or a video that have none, by COLMAP's structure from motion."""

import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from editors.errors import VisCtrlError
from editors.pixels.filters import resize, scaled
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.store import Arrays
from scenes.capture.colmap.process import Colmap, ColmapError
from scenes.capture.lens import Lens
from scenes.capture.shots import MIN_VIEWS, Capture, Points, Shot, check_view_count
from scenes.media.pictures import PictureViews, write_png

VIDEO_VIEWS = 80
_SIDE = 1280
_ALL_PAIRS = 150
"""Up to this many photos, each is matched with every other; past it, with those near it in file order."""
_MODEL = "SIMPLE_RADIAL"


def pose(path: Path, views: Views, wanted: Collection[int], run: Run) -> Capture:
    """The views that could be posed. Of a video, evenly spaced frames are tried, and the `wanted` ones."""
    is_video = not isinstance(views, PictureViews)
    numbers = np.linspace(0, len(views) - 1, min(len(views), VIDEO_VIEWS) if is_video else len(views)).round()
    tried = sorted({*map(int, numbers), *wanted})
    check_view_count(path, len(tried))
    if len(tried) < MIN_VIEWS:
        raise VisCtrlError(f"{path} has no cameras and only {len(tried)} views. Give at least {MIN_VIEWS}, better 30.")
    shelf = run.store.shelf("pose", views.fingerprint, tried, is_video)
    with run.stage("pose"):
        solved = shelf.fetch("cameras", lambda: _solve(path, views, tried, is_video, run))
        shots = []
        for at, number in enumerate(solved["numbers"].tolist()):
            if isinstance(views, PictureViews):
                file = views.paths[number]
            else:
                file = shelf.file(f"{number}.png", partial(_write_frame, views, number))
            lens = Lens(_MODEL, tuple(solved["lenses"][at].tolist()), tuple(solved["sizes"][at].tolist()))
            lens = lens.rescaled(views.size(number))
            camera = lens.camera(solved["axes"][at], solved["positions"][at])
            shots.append(Shot(file, views.name(number), lens, camera, number))
    if len(shots) < len(tried):
        run.progress.say(f"Found cameras for {len(shots)} of {len(tried)} views; the rest are left out.")
    return Capture(shots, views, Points(solved["places"], solved["colours"]), shelf=shelf)


def _write_frame(views: Views, number: int, path: Path) -> None:
    write_png(path, views.frame(number))


def _solve(path: Path, views: Views, numbers: Sequence[int], in_order: bool, run: Run) -> Arrays:
    total, steps = len(numbers), count(1)
    with tempfile.TemporaryDirectory(prefix="visctrl-") as scratch, closing(Colmap()) as colmap:
        images = Path(scratch, "images")
        images.mkdir()
        for number in run.counting("read", numbers):
            size = scaled(views.size(number), min(1, _SIDE / max(views.size(number))))
            write_png(images / f"{number:08d}.png", resize(views.frame(number), size, cv2.INTER_AREA))
        how = max(size) <= _SIDE / 2, len({views.size(n) for n in numbers}) == 1, in_order or total > _ALL_PAIRS
        run.progress.advance("pose", 0, total)
        try:
            model = colmap.call(
                "solve",
                *(images, _MODEL, MIN_VIEWS, *how),
                on_step=lambda: run.progress.advance("pose", min(next(steps), total - 1), total),
            )
        except ColmapError as error:
            raise VisCtrlError(f"Can't pose the views in {path} ({error}). Give fewer, or give cameras.") from None
    run.progress.advance("pose", total, total)
    posed = sorted(model.pop("views"), key=lambda view: view[0]) if model else []
    if len(posed) < max(MIN_VIEWS, total // 5):
        raise VisCtrlError(
            f"Only {len(posed)} of the {total} views in {path} could be posed. "
            "Capture a still scene from many places, in sharp pictures that overlap widely."
        )
    names, lenses, axes, positions = zip(*posed, strict=True)
    return model | {
        "numbers": np.array([int(Path(name).stem) for name in names]),
        "lenses": np.array([params for _, params, _ in lenses]),
        "sizes": np.array([size for _, _, size in lenses]),
        "axes": np.array(axes),
        "positions": np.array(positions),
    }
