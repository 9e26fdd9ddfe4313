"""Splat files: PLY from any common trainer, of Gaussians or surfels, and any of the compact `formats` as such a PLY."""

import math
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from plyfile import PlyData, PlyElement, PlyParseError

from editors.errors import VisCtrlError
from scenes.raster.harmonics import C0, MAX_DEGREE
from scenes.splats.camera import Point
from scenes.splats.formats.faults import check_count
from scenes.splats.formats.packed import read_compressed_ply, read_spz
from scenes.splats.formats.sog import META, is_sog_folder, read_sog
from scenes.splats.formats.web_splat import read_web_splat
from scenes.splats.gaussians import Splats, disc_scales

_TO_CONVERT = {".ksplat": "a .ksplat file of GaussianSplats3D", ".lcc": "an LCC scene of XGRIDS"}
SUFFIXES = (".ply", ".spz", ".sog", ".splat", *_TO_CONVERT)
_STREAMED_META = f"lod-{META}"
_SHAPE = {
    "means": ["x", "y", "z"],
    "opacities": ["opacity"],
    "scales": [f"scale_{axis}" for axis in range(3)],
    "quats": [f"rot_{axis}" for axis in range(4)],
}
_DC = [f"f_dc_{channel}" for channel in range(3)]
_RGB = ["red", "green", "blue"]


@dataclass(frozen=True)
class SplatFile:
    """A PLY's rows as they are stored, so that untouched Gaussians are written back bit for bit."""

    rows: np.ndarray
    comments: tuple[str, ...] = ()

    @classmethod
    def of(cls, splats: Splats, comments: tuple[str, ...] = ()) -> "SplatFile":
        arrays = splats.arrays()
        rest = arrays["features_rest"].transpose(0, 2, 1).reshape(len(splats), 3 * splats.features_rest.shape[1])
        columns = [arrays["means"], np.zeros_like(arrays["means"]), arrays["features_dc"], rest]
        columns += [arrays[name] for name in ("opacities", "scales", "quats")]
        names = [*_SHAPE["means"], "nx", "ny", "nz", *_DC, *(f"f_rest_{at}" for at in range(rest.shape[1]))]
        names += _SHAPE["opacities"] + _SHAPE["scales"] + _SHAPE["quats"]
        return cls(unstructured_to_structured(np.hstack(columns), _all_floats(names)), comments)

    @property
    def names(self) -> tuple[str, ...]:
        return self.rows.dtype.names or ()

    @property
    def degree(self) -> int:
        return math.isqrt(sum(name.startswith("f_rest_") for name in self.names) // 3 + 1) - 1

    @property
    def is_flat(self) -> bool:
        """Whether these are surfels (2DGS), which have no third scale."""
        return "scale_2" not in self.names

    @property
    def shape_columns(self) -> dict[str, list[str]]:
        return _SHAPE | {"scales": _SHAPE["scales"][: 2 if self.is_flat else 3]}

    @property
    def named_up(self) -> Point | None:
        """nerfstudio and others name the vertical axis in a comment."""
        named = re.search(r"vertical axis: *(-?)([xyz])", " ".join(self.comments).lower())
        return np.eye(3)["xyz".index(named[2])] * (-1 if named[1] else 1) if named else None

    @property
    def up(self) -> Point:
        """Viewers take a file that names no axis to follow COLMAP, in which y points down."""
        return np.array([0.0, -1, 0]) if self.named_up is None else self.named_up

    def splats(self) -> Splats:
        """Harmonics above degree 3 stay in the rows; they are not rendered."""
        stored, used = (self.degree + 1) ** 2 - 1, (min(self.degree, MAX_DEGREE) + 1) ** 2 - 1
        rest = [f"f_rest_{channel * stored + band}" for band in range(used) for channel in range(3)]
        arrays = {name: self._columns(columns) for name, columns in self.shape_columns.items()}
        if self.is_flat:
            arrays["scales"] = disc_scales(torch.from_numpy(arrays["scales"])).numpy()
        arrays["features_dc"] = self._columns(_DC) if _DC[0] in self.names else (self._columns(_RGB) / 255 - 0.5) / C0
        return Splats.from_arrays(arrays | {"features_rest": self._columns(rest).reshape(len(self.rows), used, 3)})

    def _columns(self, names: list[str]) -> np.ndarray:
        if not names:
            return np.empty((len(self.rows), 0), np.float32)
        if self.rows.dtype != _all_floats(self.names):
            return structured_to_unstructured(self.rows[names], np.float32, copy=True)
        # numpy passes over all rows once for each field. As a table, the usual file is read in one pass.
        table = np.ascontiguousarray(self.rows).view("<f4").reshape(len(self.rows), len(self.names))
        return table.take([self.names.index(name) for name in names], axis=1)

    def replacing(self, gone: np.ndarray, new: Splats) -> "SplatFile":
        """The rows that are not `gone`, in their order, and then new ones with the same properties."""
        new = new.flattened() if self.is_flat else new
        added = SplatFile.of(new.with_degree(self.degree)).rows
        if added.dtype != self.rows.dtype:
            fresh, added = added, np.zeros(len(new), self.rows.dtype)
            shared = [name for name in self.names if name in (fresh.dtype.names or ())]
            added[shared] = fresh[shared]
        for name, channel in zip(_RGB, new.colours.clamp(0, 1).cpu().numpy().T, strict=True):
            if name in self.names:
                added[name] = np.round(channel * 255)
        whole = np.dtype((np.void, self.rows.itemsize))
        rows = np.concatenate([self.rows.view(whole)[~gone], added.view(whole)])
        return SplatFile(rows.view(self.rows.dtype), self.comments)

    def write(self, path: Path) -> None:
        PlyData([PlyElement.describe(self.rows, "vertex")], byte_order="<", comments=self.comments).write(path)


def _all_floats(names: Iterable[str]) -> np.dtype:
    return np.dtype([(name, "<f4") for name in names])


def nearest_axis(direction: Point) -> str:
    """Such as `z` or `-y`."""
    index = int(np.abs(direction).argmax())
    return "-" * int(direction[index] < 0) + "xyz"[index]


def naming_up(up: Point) -> tuple[str]:
    """The comments of a file in which this is up."""
    return (f"Vertical Axis: {nearest_axis(up)}",)


def is_splat_file(path: Path) -> bool:
    """By its name. A SOG may also be a folder, or the meta.json in one."""
    if path.is_dir():
        return is_sog_folder(path) or (path / _STREAMED_META).is_file()
    return path.suffix.lower() in SUFFIXES or path.name == _STREAMED_META or _is_sog_meta(path)


def _is_sog_meta(path: Path) -> bool:
    return path.name == META and is_sog_folder(path.parent)


def read_splats(path: Path) -> SplatFile:
    suffix = "" if path.is_dir() else path.suffix.lower()
    if kind := _TO_CONVERT.get(suffix):
        command = shlex.join(["npx", "@playcanvas/splat-transform", str(path), str(path.with_suffix(".ply"))])
        raise VisCtrlError(f"{path} is {kind}, which is not read. Convert it first: {command}")
    if path.name == _STREAMED_META or (path / _STREAMED_META).is_file():
        raise VisCtrlError(f"{path} is a SOG in pieces, for streaming. Give one piece, or the scene it was made from.")
    if suffix == ".spz":
        file = SplatFile.of(read_spz(path), naming_up(np.eye(3)[1]))
    elif suffix == ".splat":
        file = SplatFile.of(read_web_splat(path))
    elif suffix == ".sog" or path.is_dir() or path.name == META:
        file = SplatFile.of(read_sog(path))
    else:
        file = _read_ply_splats(path)
    if not np.isfinite(file.rows["x"]).any():
        raise VisCtrlError(f"{path} holds no Gaussians. Export the scene again.")
    return file


def _read_ply_splats(path: Path) -> SplatFile:
    ply = read_ply(path)
    if "chunk" in ply:
        return SplatFile.of(read_compressed_ply(path))
    file = SplatFile(np.array(ply["vertex"].data), tuple(ply.comments))
    needed = [name for columns in file.shape_columns.values() for name in columns]
    needed += _RGB if set(_RGB) <= set(file.names) and _DC[0] not in file.names else _DC
    needed += [f"f_rest_{at}" for at in range(3 * ((file.degree + 1) ** 2 - 1))]
    if lacking := [name for name in needed if name not in file.names]:
        kind = "not a file of 3D Gaussians" if "opacity" in file.names else "a point cloud or a mesh, not splats"
        raise VisCtrlError(f"{path} is {kind}: it has no '{lacking[0]}'. Give the PLY that a splat trainer exported.")
    return file


def read_ply(path: Path) -> PlyData:
    """Any PLY with vertices, once its header has passed the limit."""
    try:
        with path.open("rb") as file:
            header = file.read(1 << 16).partition(b"end_header")[0]
        for count in re.findall(rb"element +\S+ +(\d+)", header):
            check_count(path, int(count))
        ply = PlyData.read(path)
    except OSError as error:
        raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    except (PlyParseError, ValueError) as error:
        fault = "is cut short or damaged" if header.startswith(b"ply") else "is not a PLY file"
        raise VisCtrlError(f"{path} {fault} ({error}). Export or copy it again.") from None
    if "vertex" not in ply or not ("chunk" in ply or set("xyz") <= set(ply["vertex"].data.dtype.names or ())):
        raise VisCtrlError(f"{path} has no vertices. Give the PLY that a splat trainer exported.")
    return ply
