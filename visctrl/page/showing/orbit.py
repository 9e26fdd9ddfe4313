"""An edited scene, drawn from wherever the user turns it to."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from editors.settings import Schema
from multiview.pictures.views import Frame

if TYPE_CHECKING:
    from scenes.splats.camera import Camera
    from scenes.splats.gaussians import Splats


class Viewpoint(Schema):
    """Counted from the scene's first camera. Angles are in degrees."""

    turn: float = 0
    tilt: float = 0
    zoom: float = Field(default=1, ge=0.1, le=10)
    side: int = Field(default=960, ge=64, le=1920)


def seen_from(scene: Path, viewpoint: Viewpoint) -> Frame:
    """`scene` is a result of `edit_scene`."""
    from scenes.splats.paths import focus_of, up_of
    from scenes.splats.render import photograph

    splats, cameras = _read(scene, (scene / "splats.ply").stat().st_mtime_ns)
    first, focus = cameras[0], focus_of(cameras)
    around = Rotation.from_rotvec(up_of(cameras) * viewpoint.turn, degrees=True)
    turn = around * Rotation.from_rotvec(-first.axes[0] * viewpoint.tilt, degrees=True)
    position = focus + turn.apply(np.array(first.position - focus)) / viewpoint.zoom
    camera = replace(first, axes=first.axes @ turn.as_matrix().T, position=position)
    return photograph(splats, camera.shrunk(max(camera.size) / viewpoint.side), background=1.0)


@lru_cache(1)
def _read(scene: Path, _written: int) -> tuple["Splats", list["Camera"]]:
    from scenes.capture.formats import read_cameras
    from scenes.splats.files import read_splats

    return read_splats(scene / "splats.ply").splats(), read_cameras(scene / "dataset" / "transforms.json").cameras
