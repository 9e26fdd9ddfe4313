"""A splat file as a capture, whose photos are rendered."""

from functools import partial
from pathlib import Path

import numpy as np

from multiview.pictures.layers import to_frame
from multiview.running.store import Store
from scenes.capture.alone.aim import Aim
from scenes.capture.alone.views import find_views
from scenes.capture.lens import Lens
from scenes.capture.shots import Capture, Shot
from scenes.media.pictures import PictureViews, write_png
from scenes.splats.camera import Camera
from scenes.splats.files import SplatFile
from scenes.splats.gaussians import Splats
from scenes.splats.render import render

_SIDE = 512


def rendered_capture(file: SplatFile, store: Store, aim: Aim) -> Capture:
    """Views around the object, over white. Their alpha keeps a cut-out's outline when its Gaussians are retrained."""
    splats = file.splats()
    cameras, turn, found = find_views(splats, file.named_up, aim, _SIDE)
    poses = [(camera.from_world, camera.focal) for camera in cameras]
    shelf, shots = store.shelf("orbit", splats.arrays(), poses, _SIDE), []
    for number, camera in enumerate(cameras):
        picture = shelf.file(f"{number:05d}.png", partial(_write_cut_out, splats, camera))
        shots.append(Shot(picture, picture.name, Lens.pinhole(camera), camera, number))
    return Capture(shots, PictureViews([shot.path for shot in shots]), shelf=shelf, aim=found, turn=turn)


def _write_cut_out(splats: Splats, camera: Camera, path: Path) -> None:
    drawn = render(splats, camera)
    write_png(path, to_frame(np.dstack([drawn.over(1.0).numpy(), drawn.alpha.numpy()])))
