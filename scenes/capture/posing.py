"""Cameras for photos or a video that have none, by COLMAP's structure from motion."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycolmap

from editors.errors import VisCtrlError
from editors.filters import resize, scaled
from multiview.run import Run
from multiview.store import Arrays
from multiview.views import Views
from scenes.capture.formats import points_in
from scenes.capture.lens import Lens
from scenes.capture.shots import MIN_VIEWS, Capture, Points, Shot, check_view_count
from scenes.media.outputs import atomic_output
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
    shelf = run.store.shelf("pose", views.fingerprint, tried)
    with run.stage("pose"):
        solved = shelf.fetch("cameras", lambda: _solve(path, views, tried, is_video, run))
        shots = []
        for at, number in enumerate(solved["numbers"].tolist()):
            file = views.paths[number] if isinstance(views, PictureViews) else shelf.folder / f"{number}.png"
            if not file.exists():
                with atomic_output(file, overwrite=True) as temporary:
                    write_png(temporary, views.frame(number))
            lens = Lens(_MODEL, tuple(solved["lenses"][at].tolist()), tuple(solved["sizes"][at].tolist()))
            lens = lens.rescaled(views.size(number))
            camera = lens.camera(solved["axes"][at], solved["positions"][at])
            shots.append(Shot(file, views.name(number), lens, camera, number))
    if len(shots) < len(tried):
        run.progress.say(f"Found cameras for {len(shots)} of {len(tried)} views; the rest are left out.")
    return Capture(shots, views, Points(solved["places"], solved["colours"]), shelf=shelf)


def _solve(path: Path, views: Views, numbers: Sequence[int], in_order: bool, run: Run) -> Arrays:
    pycolmap.logging.minloglevel = int(pycolmap.logging.Level.FATAL)
    pycolmap.set_random_seed(0)
    with tempfile.TemporaryDirectory(prefix="visctrl-") as scratch:
        images, database = Path(scratch, "images"), Path(scratch, "features.db")
        images.mkdir()
        for number in run.counting("read", numbers):
            size = scaled(views.size(number), min(1, _SIDE / max(views.size(number))))
            write_png(images / f"{number:08d}.png", resize(views.frame(number), size, cv2.INTER_AREA))
        extraction = pycolmap.FeatureExtractionOptions()
        extraction.sift.max_num_features = 2500
        # By default every picture is doubled in size first, which only small ones need.
        extraction.sift.first_octave = 0 if max(size) > _SIDE / 2 else -1
        mode = pycolmap.CameraMode.SINGLE if len({views.size(n) for n in numbers}) == 1 else pycolmap.CameraMode.AUTO
        reader = pycolmap.ImageReaderOptions(camera_model=_MODEL)
        run.progress.advance("pose", 0, len(numbers))
        pycolmap.extract_features(
            database, images, camera_mode=mode, reader_options=reader, extraction_options=extraction
        )
        run.progress.advance("pose", 1, len(numbers))
        (pycolmap.match_sequential if in_order or len(numbers) > _ALL_PAIRS else pycolmap.match_exhaustive)(database)
        counted = iter(range(2, 10**9))
        models = pycolmap.incremental_mapping(
            database,
            images,
            scratch,
            pycolmap.IncrementalPipelineOptions(min_model_size=MIN_VIEWS, random_seed=0),
            next_image_callback=lambda: run.progress.advance(
                "pose", min(next(counted), len(numbers) - 1), len(numbers)
            ),
        )
    run.progress.advance("pose", len(numbers), len(numbers))
    model = max(models.values(), key=lambda each: each.num_reg_images(), default=None)
    posed: list[Any] = (
        sorted((model.images[n] for n in model.reg_image_ids()), key=lambda each: each.name) if model else []
    )
    if len(posed) < max(MIN_VIEWS, len(numbers) // 5):
        raise VisCtrlError(
            f"Only {len(posed)} of the {len(numbers)} views in {path} could be posed. "
            "Capture a still scene from many places, in sharp pictures that overlap widely."
        )
    return points_in(model)._asdict() | {
        "numbers": np.array([int(Path(each.name).stem) for each in posed]),
        "lenses": np.array([each.camera.params for each in posed]),
        "sizes": np.array([(each.camera.width, each.camera.height) for each in posed]),
        "axes": np.array([each.cam_from_world().rotation.matrix() for each in posed]),
        "positions": np.array([each.projection_center() for each in posed]),
    }
