"""All that is asked of pycolmap. `process.py` runs this file; it takes and returns only plain data and arrays."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

Intrinsics = tuple[str, tuple[float, ...], tuple[int, int]]
"""A camera model's name, its parameters, and the picture's size."""


class Tasks:
    def __init__(self, step: Callable[[], None]) -> None:
        import pycolmap

        pycolmap.logging.minloglevel = int(pycolmap.logging.Level.FATAL)
        self._colmap, self._step = pycolmap, step

    def parameter_names(self, model: str) -> list[str]:
        return self._colmap.Camera(model=model).params_info.split(", ")

    def rescaled(self, lens: Intrinsics, size: tuple[int, int]) -> Intrinsics:
        camera = self._camera(lens)
        camera.rescale(*size)
        return _intrinsics(camera)

    def rays(self, lens: Intrinsics, pixels: np.ndarray) -> np.ndarray:
        return self._camera(lens).cam_from_img(pixels)

    def pixels(self, lens: Intrinsics, rays: np.ndarray) -> np.ndarray:
        return self._camera(lens).img_from_cam(rays)

    def count_views(self, folder: Path) -> int:
        return self._colmap.Reconstruction(folder).num_reg_images()

    def read(self, folder: Path) -> dict[str, Any]:
        model = self._colmap.Reconstruction(folder)
        is_binary = all((folder / f"{part}.bin").exists() for part in ("cameras", "images", "points3D"))
        return _described(model, {} if is_binary else _names_in(folder / "images.txt"))

    def solve(
        self, images: Path, model: str, least: int, are_small: bool, share_a_lens: bool, in_order: bool
    ) -> dict[str, Any] | None:
        """The largest model of a folder of pictures, whose parent is scratch space. Steps count the views placed."""
        colmap, database = self._colmap, images.with_name("features.db")
        colmap.set_random_seed(0)
        extraction = colmap.FeatureExtractionOptions()
        extraction.sift.max_num_features = 2500
        # By default every picture is doubled in size first, which only small ones need.
        extraction.sift.first_octave = -1 if are_small else 0
        colmap.extract_features(
            database,
            images,
            camera_mode=colmap.CameraMode.SINGLE if share_a_lens else colmap.CameraMode.AUTO,
            reader_options=colmap.ImageReaderOptions(camera_model=model),
            extraction_options=extraction,
        )
        self._step()
        (colmap.match_sequential if in_order else colmap.match_exhaustive)(database)
        options = colmap.IncrementalPipelineOptions(min_model_size=least, random_seed=0)
        models = colmap.incremental_mapping(database, images, images.parent, options, next_image_callback=self._step)
        return _described(max(models.values(), key=lambda each: each.num_reg_images()), {}) if models else None

    def _camera(self, lens: Intrinsics) -> Any:
        model, params, (width, height) = lens
        return self._colmap.Camera(model=model, width=width, height=height, params=params)


def _intrinsics(camera: Any) -> Intrinsics:
    return camera.model.name, tuple(map(float, camera.params)), (camera.width, camera.height)


def _described(model: Any, names: dict[int, str]) -> dict[str, Any]:
    """`views` holds each posed image's name, lens, axes and position."""
    images = [model.images[number] for number in model.reg_image_ids()]
    points = [model.points3D[number] for number in sorted(model.points3D)]
    return {
        "views": [
            (
                names.get(each.image_id) or each.name,
                _intrinsics(each.camera),
                each.cam_from_world().rotation.matrix(),
                each.projection_center(),
            )
            for each in images
        ],
        "places": np.reshape([point.xyz for point in points], (-1, 3)),
        "colours": np.array([point.color for point in points], np.uint8).reshape(-1, 3),
    }


def _names_in(listing: Path) -> dict[int, str]:
    """COLMAP writes a name with spaces whole, and reads it back only as far as the first."""
    names = {}
    with listing.open("rb") as lines:
        for line in lines:
            if (words := line.strip().split(maxsplit=9)) and not words[0].startswith(b"#"):
                names[int(words[0])] = os.fsdecode(words[9])
                next(lines, None)  # Its points.
    return names


def _serve() -> None:
    # The caller hears Ctrl-C too, and decides.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever COLMAP prints must stay out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            # The caller is gone, perhaps killed: a solve must not go on for an hour without it.
            os._exit(0)

    def answer(kind: str, value: Any = None) -> None:
        answers.write(pickle.dumps((kind, value)))
        answers.flush()

    tasks = None
    while True:
        try:
            if tasks is None:
                task, arguments = pickle.load(sys.stdin.buffer)
                tasks = Tasks(lambda: answer("step"))
                # Only now: on Windows, loading a library waits for a read of stdin that another thread has begun.
                threading.Thread(target=listen, daemon=True).start()
            else:
                task, arguments = requests.get()
            answer("result", getattr(tasks, task)(*arguments))
        except EOFError:
            return
        except Exception as error:
            answer("error", " ".join(str(error).split()) or type(error).__name__)


if __name__ == "__main__":
    _serve()
