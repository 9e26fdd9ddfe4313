"""Camera files: nerfstudio's and instant-ngp's transforms.json, and COLMAP models."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from editors.errors import VisCtrlError
from scenes.capture.colmap.process import ColmapError, ask
from scenes.capture.lens import FISHEYE, POLYNOMIAL, Lens
from scenes.capture.shots import Capture, Listed, Points, assemble, check_view_count, find_file
from scenes.media.stills import read_size
from scenes.splats.camera import Similarity, pose_from
from scenes.splats.files import read_ply

_MODEL_FOLDERS = ("sparse", "colmap/sparse", ".", "distorted/sparse")
"""Each holds a model, or numbered folders of models."""
_IMAGE_FOLDERS = ("images", "images_2", "images_4", "images_8", "input", ".")


def find_cameras(path: Path) -> Path | None:
    """The transforms.json or the folder of the COLMAP model that a path stands for."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".json" else None
    for name in ("transforms.json", "transforms_train.json"):
        if (path / name).is_file():
            return path / name
    for name in _MODEL_FOLDERS:
        numbered = [each for each in natsorted((path / name).glob("[0-9]*")) if each.name.isdecimal()]
        if models := list(filter(_has_model, [*numbered, path / name])):
            # COLMAP numbers its models as it finds them, and the first is often a fragment.
            return models[0] if len(models) == 1 else max(models, key=_views_in)
    return None


def _has_model(folder: Path) -> bool:
    return any((folder / f"cameras.{end}").exists() for end in ("bin", "txt"))


def _views_in(folder: Path) -> int:
    with suppress(ColmapError):
        return ask("count_views", folder.absolute())
    return 0


def read_cameras(path: Path) -> Capture:
    return _read_colmap(path) if path.is_dir() else _read_transforms(path)


def _read_transforms(path: Path) -> Capture:
    try:
        content = json.loads(path.read_bytes())
        frames = content.get("frames")
        if not frames:
            raise VisCtrlError(f"{path} lists no cameras. Give a transforms.json with frames, or the folder of photos.")
        check_view_count(path, len(frames))
        entries = [_listed(path.parent, content | frame) for frame in frames]
        cloud = find_file(path.parent, content["ply_file_path"]) if "ply_file_path" in content else None
        applied = Similarity.from_matrix(content.get("applied_transform", np.eye(4)))
    except OSError as error:
        raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    except KeyError as error:
        raise VisCtrlError(f"{path} has a frame without {error}. Export the cameras again.") from None
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise VisCtrlError(f"{path} is not a valid transforms.json ({cause}). Export the cameras again.") from None
    return replace(assemble(path, entries, _read_points(cloud) if cloud else None), applied=applied)


def _listed(folder: Path, frame: dict[str, Any]) -> Listed | None:
    image = find_file(folder, frame["file_path"])
    valid = find_file(folder, frame["mask_path"]) if "mask_path" in frame else None
    if image is None:
        return None
    return Listed(image, lens_from(frame, image), *pose_from(np.array(frame["transform_matrix"], float)), valid)


def lens_from(frame: dict[str, Any], image: Path) -> Lens:
    """The lens in a frame of transforms.json, with the file's shared values filled in."""
    model = frame.get("camera_model", "OPENCV_FISHEYE" if frame.get("is_fisheye") else "OPENCV")
    if model not in POLYNOMIAL + FISHEYE:
        raise VisCtrlError(f"Cameras of the model {model} are not supported. Convert the views to perspective ones.")
    width, height = (int(frame["w"]), int(frame["h"])) if "w" in frame else read_size(image)
    by_angle = "fl_x" not in frame and "camera_angle_x" in frame
    fx = width / 2 / math.tan(frame["camera_angle_x"] / 2) if by_angle else float(frame["fl_x"])
    fy = height / 2 / math.tan(frame["camera_angle_y"] / 2) if "camera_angle_y" in frame else fx
    pinhole = fx, float(frame.get("fl_y", fy)), float(frame.get("cx", width / 2)), float(frame.get("cy", height / 2))
    named = [frame.get(name, 0) for name in ("k1", "k2", "k3", "k4", "p1", "p2")]
    k1, k2, k3, k4, p1, p2 = map(float, frame.get("distortion_params", named)[:6])
    if model in FISHEYE:
        return Lens("OPENCV_FISHEYE", (*pinhole, k1, k2, k3, k4), (width, height))
    # nerfstudio's k4 is a fourth radial term, which its own splat training refuses; COLMAP's starts a denominator.
    denominator = [float(frame.get(name, 0)) if model == "FULL_OPENCV" else 0.0 for name in ("k4", "k5", "k6")]
    return Lens("FULL_OPENCV", (*pinhole, k1, k2, p1, p2, k3, *denominator), (width, height))


def _read_points(path: Path) -> Points:
    rows = read_ply(path)["vertex"].data
    places = np.column_stack([rows[name] for name in "xyz"]).astype(float)
    has_colour = "red" in rows.dtype.names
    colours = np.column_stack([rows[c] for c in ("red", "green", "blue")]) if has_colour else np.full(places.shape, 128)
    sound = np.isfinite(places).all(axis=1)
    return Points(places[sound], colours[sound].astype(np.uint8))


def _read_colmap(folder: Path) -> Capture:
    try:
        model = ask("read", folder.absolute())
    except ColmapError as error:
        raise VisCtrlError(f"Can't read the COLMAP model in {folder} ({error}). Export it again.") from None
    views = model["views"]
    check_view_count(folder, len(views))
    roots = [folder, *folder.resolve().parents[:3]]
    places = [root / name for root in roots for name in _IMAGE_FOLDERS if (root / name).is_dir()]
    # One folder serves all views, or a shrunk copy would stand in for a missing photo.
    place = next((place for place in places if any(find_file(place, name) for name, *_ in views)), folder)
    entries = [
        Listed(path, Lens(*lens), *pose) if (path := find_file(place, name)) else None for name, lens, *pose in views
    ]
    return assemble(folder, entries, Points(model["places"], model["colours"]))
