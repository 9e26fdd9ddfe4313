"""What is to be edited: a photo, a clip or a scene, opened."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from editors.errors import VisCtrlError
from editors.extras import has_extra, install_command
from multiview.pictures.views import Views
from multiview.running.store import Store
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import PictureViews
from scenes.media.stills import FORMATS
from visctrl.page.inputs.draft import Opening
from visctrl.scene import Vector, capture_views, is_capture

if TYPE_CHECKING:
    from scenes.capture.shots import Capture

Kind = Literal["image", "video", "scene"]


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    kind: Kind
    views: Views
    could_be_either: bool = False
    """A video or bare photos: a clip, or a capture that is yet to be posed."""
    capture: "Capture | None" = None
    is_splat_file: bool = False

    @classmethod
    def open(cls, path: Path, how: Opening, colour_space: str | None = None) -> "Source":
        if path.suffix.lower() in FORMATS and path.is_file():
            views = open_photo(path, colour_space)
            # A file that is cut off has a sound header.
            views.frame(0)
            return cls(path, "image", views)
        if has_extra("scene") and is_capture(path):
            return cls._with_cameras(path, how)
        if how.as_scene:
            return cls(path, "scene", capture_views(path), could_be_either=True)
        try:
            return cls(path, "video", open_clip(path, colour_space=colour_space), could_be_either=True)
        except VisCtrlError as error:
            hint = "" if has_extra("scene") else f" For a 3D capture, first run: {install_command('scene')}"
            raise VisCtrlError(f"{error}{hint}") from None

    @classmethod
    def _with_cameras(cls, path: Path, how: Opening) -> "Source":
        from scenes.capture.alone.aim import Aim
        from scenes.capture.alone.rendering import rendered_capture
        from scenes.capture.formats import find_cameras, read_cameras
        from scenes.splats.files import is_splat_file, read_splats

        cameras = None if is_splat_file(path) else find_cameras(path)
        aim = Aim.of(how.look_at, how.distance, how.up)
        capture = read_cameras(cameras) if cameras else rendered_capture(read_splats(path), Store(), aim)
        return cls(path, "scene", capture.source, capture=capture, is_splat_file=not cameras)

    @property
    def unit(self) -> str:
        return "view" if self.kind == "scene" else "frame"

    @property
    def pixel_shape(self) -> float:
        return float(getattr(self.views, "pixel_shape", 1))

    def at(self, index: int) -> int | str:
        """A view, as settings name it. Posing may leave out photos, which would shift their numbers."""
        return self.views.name(index) if self.kind == "scene" else index

    @cached_property
    def route(self) -> tuple[Views, dict[int, int]]:
        """The views in the order in which a run follows a subject through them, and each one's place in that."""
        if self.capture is None:
            return self.views, {index: index for index in range(len(self.views))}
        shots = [self.capture.shots[index] for index in self.capture.path]
        views = PictureViews([shot.path for shot in shots], [shot.name for shot in shots])
        return views, {shot.number: place for place, shot in enumerate(shots)}

    @cached_property
    def turns(self) -> list[tuple[float, float]]:
        """How far round a splat file's object each view stands, and how far above it, in degrees."""
        from scenes.splats.paths import up_of

        assert self.capture
        cameras = self.capture.cameras
        up, right = up_of(cameras), cameras[0].axes[0]
        backs = -np.array([camera.axes[2] for camera in cameras]) @ np.array([right, np.cross(right, up), up]).T
        return [(math.degrees(math.atan2(x, y)), math.degrees(math.asin(np.clip(z, -1, 1)))) for x, y, z in backs]

    def point_at(self, index: int, pixel: list[int]) -> Vector:
        """What a pixel of a splat file's view shows, in the file's coordinates."""
        from scenes.splats.files import read_splats
        from scenes.splats.render import render

        assert self.capture
        camera, (x, y) = self.capture.cameras[index], pixel
        drawn = render(read_splats(self.path).splats(), camera)
        if drawn.alpha[y, x].item() < 0.5:
            raise VisCtrlError("There is nothing to aim at there. Click something solid.")
        point = camera.unproject(np.add(pixel, 0.5), np.array(drawn.depth[y, x].item()))
        return tuple(float(f"{each:.6g}") for each in point)  # type: ignore[return-value]
