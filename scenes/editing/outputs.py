"""What a scene edit writes beside its splats: the edited dataset, and a film of before and after."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from plyfile import PlyData, PlyElement

from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Run
from scenes.capture.lens import Lens
from scenes.capture.shots import Capture, Shot
from scenes.editing.views import EditedViews
from scenes.media.colour import to_bytes
from scenes.media.io import write_frames
from scenes.media.pictures import read_mask, write_png
from scenes.media.rasters import Still
from scenes.media.stills import FORMATS, read_still, write_still
from scenes.splats.camera import Camera
from scenes.splats.files import SplatFile
from scenes.splats.gaussians import Splats
from scenes.splats.paths import fly_through
from scenes.splats.render import photograph, render

_FILM_FRAMES, _FILM_RATE, _FILM_SIDE = 72, 18, 600
_FILM_GAUSSIANS, _FEWEST_FILM_FRAMES = 250_000, 20
"""A CPU films a larger scene in fewer frames, or the film would take longer than the edit."""
_REACH = 4
"""In deviations: a Gaussian shows to 3.3, and perspective stretches it toward the corners."""
_SEED_POINTS = 50_000
_PLATES = ".exr", ".dpx"


def write_dataset(folder: Path, capture: Capture, edits: EditedViews, file: SplatFile, run: Run) -> None:
    """The edited views for nerfstudio, in the coordinates of `capture` and `file`.

    Photos keep their own pixels and lens. Only lenses that transforms.json can't describe are undistorted.
    """
    lenses = [shot.lens.for_nerfstudio() for shot in capture.shots]
    as_taken = all(lenses) and len({lens["camera_model"] for lens in lenses if lens}) == 1
    frames: list[dict[str, Any]] = []
    for index, shot in enumerate(run.counting("write", capture.shots)):
        edit = edits[index]
        still, lens = read_still(shot.path).under(edit.layer), lenses[index]
        if shot.path.suffix.lower() in _PLATES:
            # Linear or logarithmic values don't survive 8 bits.
            still = Still(still.frame(), alpha=None if still.alpha is None else to_bytes(still.alpha))
        masks = {"masks": edit.mask} | ({"valid": read_mask(shot.valid)} if shot.valid else {})
        if not as_taken:
            still = Still.of_channels(shot.lens.undistort(still.channels()), still.space)
            masks = {
                kind: shot.as_pinhole(mask * np.uint8(255), shot.camera.size) > 127 for kind, mask in masks.items()
            }
            lens = Lens.pinhole(shot.camera).for_nerfstudio()
        name = _image_name(shot)
        # nerfstudio reads pictures with plain Pillow, in 8 bits.
        write_still(_made_room(folder / "images" / name), Still.of_channels(to_bytes(still.channels()), still.space))
        for kind, mask in masks.items():
            write_png(_made_room(folder / kind / _mask_name(shot)), mask)
        assert lens
        frame = {"file_path": f"images/{name}", "transform_matrix": shot.camera.to_world.tolist()} | lens
        # To nerfstudio mask_path means the pixels to train on, so the subject's masks go under another key.
        frame["subject_mask_path"] = f"masks/{_mask_name(shot)}"
        frames.append(frame | ({"mask_path": f"valid/{_mask_name(shot)}"} if shot.valid else {}))
    _write_points(folder / "points.ply", file)
    content = {"camera_model": frames[0]["camera_model"], "ply_file_path": "points.ply", "frames": frames}
    (folder / "transforms.json").write_text(json.dumps(content, indent=1))


def write_masks(folder: Path, capture: Capture, edits: EditedViews) -> None:
    for index, shot in enumerate(capture.shots):
        write_png(_made_room(folder / _mask_name(shot)), edits[index].mask)


def _image_name(shot: Shot) -> str:
    is_writable = PurePosixPath(shot.name).suffix.lower() in FORMATS.keys() - {".heic", ".heif", *_PLATES}
    return shot.name if is_writable else f"{shot.name}.png"


def _mask_name(shot: Shot) -> str:
    return str(PurePosixPath(shot.name).with_suffix(".png"))


def _made_room(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_points(path: Path, file: SplatFile) -> None:
    """Points from which a trainer can start."""
    rows = np.flatnonzero(file.rows["opacity"] > -2)
    solid = SplatFile(file.rows[rows[:: len(rows) // _SEED_POINTS + 1]]).splats()
    solid = solid[solid.means.isfinite().all(dim=1)]
    kind = np.dtype([*((axis, "<f4") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))])
    columns = np.hstack([solid.means.cpu().numpy(), to_frame(solid.colours.nan_to_num().cpu().numpy())])
    PlyData([PlyElement.describe(unstructured_to_structured(columns, kind), "vertex")]).write(path)


def write_film(path: Path, capture: Capture, before: Splats, after: Splats, changed: Splats, run: Run) -> None:
    """`changed` are the Gaussians that only one of the two scenes has."""
    affordable = max(_FEWEST_FILM_FRAMES, _FILM_FRAMES * _FILM_GAUSSIANS // len(before))
    count = min(_FILM_FRAMES, affordable) if before.means.is_cpu else _FILM_FRAMES
    cameras = fly_through(capture.turn or [capture.shots[index].camera for index in capture.path], count)
    frames = (_side_by_side(each.within(_FILM_SIDE), before, after, changed) for each in run.counting("film", cameras))
    write_frames(frames, path, _FILM_RATE * count // _FILM_FRAMES)


def _side_by_side(camera: Camera, before: Splats, after: Splats, changed: Splats) -> Frame:
    left = photograph(before, camera, background=1.0)
    right, window = left.copy(), _window_of(changed, camera)
    if not window.is_empty:
        right[window.slices] = to_frame(render(after, camera, window=window).over(1.0).cpu().numpy())
    return np.hstack([left, right])


def _window_of(splats: Splats, camera: Camera) -> Box:
    """The part of the picture that these Gaussians can colour."""
    pixels, depths = camera.project(splats.means.cpu().numpy())
    reaches = _REACH * max(camera.focal) * splats.scales.amax(dim=1).exp().cpu().numpy() / np.maximum(depths, 1e-9)
    drawn = (depths > 0) & np.isfinite(reaches)
    pixels, reaches = pixels[drawn], reaches[drawn, None] + _REACH
    low, high = (pixels - reaches).min(axis=0, initial=np.inf), (pixels + reaches).max(axis=0, initial=-np.inf)
    return Box(*np.clip([low, high + 1], 0, camera.size).astype(int).ravel().tolist())
