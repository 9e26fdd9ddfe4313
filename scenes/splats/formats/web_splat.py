"""The .splat of antimatter15's web viewer: 32 bytes a Gaussian, with no header and no view-dependent colour."""

from pathlib import Path

import numpy as np

from scenes.raster.harmonics import C0
from scenes.splats.formats.faults import check_count, reading
from scenes.splats.formats.quantising import SUREST, as_bytes, opacity_bytes, opacity_logits
from scenes.splats.gaussians import Splats

_ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 3), ("alpha", "u1", 1), ("quat", "u1", 4)])
_LEAST_SOUND = 0.9
"""The share of rows whose sizes are positive and whose rotation is of unit length, in what is truly such a file."""


def read_web_splat(path: Path) -> Splats:
    with reading(path, ValueError):
        check_count(path, path.stat().st_size // _ROW.itemsize)
        rows = np.frombuffer(path.read_bytes(), _ROW)
        quats = rows["quat"] / np.float32(128) - 1
        sound = (np.abs(np.linalg.norm(quats, axis=1) - 1) < 0.1) & (rows["scale"] >= 0).all(axis=1)
        if sound.sum() < _LEAST_SOUND * len(rows):
            raise ValueError
    arrays = {"means": rows["mean"].copy(), "scales": np.log(rows["scale"].clip(np.exp(-SUREST))), "quats": quats}
    arrays |= {"features_dc": (rows["colour"] / np.float32(255) - 0.5) / C0, "opacities": opacity_logits(rows["alpha"])}
    return Splats.from_arrays(arrays | {"features_rest": np.empty((len(rows), 0, 3))})


def write_web_splat(path: Path, splats: Splats) -> None:
    arrays, rows = splats.arrays(), np.empty(len(splats), _ROW)
    rows["mean"], rows["scale"] = arrays["means"], np.exp(arrays["scales"])
    rows["colour"], rows["alpha"] = as_bytes(splats.colours.numpy()), opacity_bytes(arrays["opacities"])
    rows["quat"] = np.rint(arrays["quats"] * 128 + 128).clip(0, 255)
    # Viewers draw the file as it arrives, so what shows most comes first.
    rows[np.argsort(-rows["scale"].prod(axis=1) * rows["alpha"][:, 0], kind="stable")].tofile(path)
