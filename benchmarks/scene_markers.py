"""Whether a marker that is stuck on a scene reads in renders of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.markers import corners_of, marker, yardstick
from benchmarks.measure import measure_visctrl
from scenes.splats.camera import Camera
from scenes.splats.files import read_splats
from scenes.splats.render import photograph, render

_WITHIN = 45
"""Degrees from the marker's normal."""


class MarkedScene:
    def __init__(
        self, given: Sequence[object], first: Camera, centre: tuple[int, int], side: float, output: Path
    ) -> None:
        """Runs the command on what is `given`, with the marker in its first view."""
        marker("decal", decal := output.with_suffix(".png"))
        placed = "--decal", decal, "--corners", *corners_of(*centre, side)
        measure_visctrl("scene", *given, *placed, "--output", output, "--overwrite")
        self._first, self._splats = first, read_splats(output / "splats.ply").splats()
        pixels = (centre + (np.indices((9, 9)).reshape(2, -1).T / 8 - 0.5) * 0.75 * side).astype(int)
        points = first.unproject(pixels, render(self._splats, first).depth[pixels[:, 1], pixels[:, 0], 0].numpy())
        self._place = points.mean(axis=0)
        normal = np.linalg.svd(points - self._place)[2][2]
        self._normal = normal * np.sign(normal @ self._toward(first))

    def around(self) -> list[Camera]:
        """The first camera, put square to the marker and swung round it by up to the limit in eight directions."""
        first, cameras = self._first, []
        square = Rotation.align_vectors([self._normal], [self._toward(first)])[0]
        for turn in np.arange(8) * np.pi / 4:
            for degrees in (15, 30, _WITHIN - 1):
                axis = first.axes[:2].T @ [np.cos(turn), np.sin(turn)]
                swing = square * Rotation.from_rotvec(degrees * axis, degrees=True)
                position = self._place + swing.apply(first.position - self._place)
                cameras.append(replace(first, axes=swing.apply(first.axes), position=position))
        return cameras

    def reads_in(self, cameras: Sequence[Camera]) -> str:
        """Of those that are within the limit and have the marker in their picture."""
        reads = []
        for camera in cameras:
            pixel = camera.project(self._place)[0]
            is_in_view = (pixel > 0).all() and (pixel < camera.size).all()
            if is_in_view and self._toward(camera) @ self._normal >= np.cos(np.radians(_WITHIN)):
                reads.append(yardstick("marker").sightings(photograph(self._splats, camera, 1.0)) == 1)
        return f"{np.mean(reads):.2f} of {len(reads)}"

    def _toward(self, camera: Camera) -> np.ndarray:
        return (camera.position - self._place) / np.linalg.norm(camera.position - self._place)
