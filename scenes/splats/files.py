"""Splat files: PLY from any common trainer, of Gaussians or surfels, SuperSplat's compressed PLY, and SPZ."""

import gzip
import math
import re
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from plyfile import PlyData, PlyElement, PlyParseError

from editors.errors import VisCtrlError
from scenes.raster.harmonics import C0, MAX_DEGREE
from scenes.splats.camera import Point
from scenes.splats.gaussians import Splats, disc_scales

MAX_GAUSSIANS = 100_000_000
SUFFIXES = (".ply", ".spz")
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
        return cls(unstructured_to_structured(np.hstack(columns), np.dtype([(n, "<f4") for n in names])), comments)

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
    def up(self) -> Point:
        """nerfstudio and others name the vertical axis. Files that don't follow COLMAP, in which y points down."""
        named = re.search(r"vertical axis: *([xyz])", " ".join(self.comments).lower())
        return np.eye(3)["xyz".index(named[1])] if named else np.array([0.0, -1, 0])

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
        return structured_to_unstructured(self.rows[names], np.float32, copy=True)

    def replacing(self, gone: np.ndarray, new: Splats) -> "SplatFile":
        """The rows that are not `gone`, in their order, and then new ones with the same properties."""
        new = new.flattened() if self.is_flat else new
        fresh, added = SplatFile.of(new.with_degree(self.degree)), np.zeros(len(new), self.rows.dtype)
        for name in set(self.names) & set(fresh.names):
            added[name] = fresh.rows[name]
        for name, channel in zip(_RGB, new.colours.clamp(0, 1).cpu().numpy().T, strict=True):
            if name in self.names:
                added[name] = np.round(channel * 255)
        return SplatFile(np.concatenate([self.rows[~gone], added], dtype=self.rows.dtype), self.comments)

    def write(self, path: Path) -> None:
        PlyData([PlyElement.describe(self.rows, "vertex")], byte_order="<", comments=self.comments).write(path)


def read_splats(path: Path) -> SplatFile:
    if path.suffix.lower() == ".spz":
        return _decompressed(path)
    ply = read_ply(path)
    if "chunk" in ply:
        return _decompressed(path)
    file = SplatFile(np.array(ply["vertex"].data), tuple(ply.comments))
    needed = [name for columns in file.shape_columns.values() for name in columns]
    needed += _RGB if set(_RGB) <= set(file.names) and _DC[0] not in file.names else _DC
    needed += [f"f_rest_{at}" for at in range(3 * ((file.degree + 1) ** 2 - 1))]
    if lacking := [name for name in needed if name not in file.names]:
        kind = "not a file of 3D Gaussians" if "opacity" in file.names else "a point cloud or a mesh, not splats"
        raise VisCtrlError(f"{path} is {kind}: it has no '{lacking[0]}'. Give the PLY that a splat trainer exported.")
    if not np.isfinite(file.rows["x"]).any():
        raise VisCtrlError(f"{path} holds no Gaussians. Export the scene again.")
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


def check_count(path: Path, count: int) -> None:
    if count > MAX_GAUSSIANS:
        raise VisCtrlError(f"{path} has {count:,} Gaussians, past the limit of {MAX_GAUSSIANS:,}. Crop it first.")


def _decompressed(path: Path) -> SplatFile:
    import gsply
    import zstandard

    is_spz = path.suffix.lower() == ".spz"
    try:
        if is_spz:
            with path.open("rb") as file:
                start = file.read(1 << 16)
            header = start if start.startswith(b"NGSP") else zlib.decompressobj(31).decompress(start, 16)
            if header.startswith(b"NGSP"):
                check_count(path, struct.unpack_from("<I", header, 8)[0])
        data = gsply.read_spz(path) if is_spz else gsply.plyread(path)
    except (ValueError, EOFError, gzip.BadGzipFile, struct.error, zlib.error, zstandard.ZstdError):
        raise VisCtrlError(f"{path} is cut short or damaged. Export or copy it again.") from None
    except OSError as error:
        raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    rest = np.empty((len(data.means), 0, 3)) if data.shN is None or not data.shN.size else data.shN
    arrays = {"means": data.means, "scales": data.scales, "quats": data.quats, "features_dc": data.sh0}
    splats = Splats.from_arrays(arrays | {"features_rest": rest, "opacities": data.opacities[:, None].clip(-20, 20)})
    return SplatFile.of(splats, ("Vertical Axis: y",) if is_spz else ())
