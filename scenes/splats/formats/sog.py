"""PlayCanvas's SOG: a meta.json and lossless WebP pictures with a pixel for each Gaussian, in a folder or zipped."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from editors.errors import VisCtrlError
from scenes.splats.formats.faults import check_count, reading
from scenes.splats.formats.quantising import (
    as_bytes,
    codebook_of,
    morton_order,
    opacity_bytes,
    opacity_logits,
    palette_of,
)
from scenes.splats.gaussians import Splats

META = "meta.json"
_ENTRIES_A_ROW = 64
"""Of the palette of harmonics."""
_LARGEST_PALETTE = 1 << 16
_OTHERS = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
"""The components of a quaternion that are stored, for each that can be its largest."""
_FIRST_TAG = 252
"""The alpha that says that the first component is the largest."""
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
_UNDECODABLE = EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, Image.DecompressionBombError

Meta = dict[str, Any]


def is_sog_folder(folder: Path) -> bool:
    """A capture may have a meta.json of its own, and a SOG may have lost its."""
    if (folder / "means_l.webp").is_file():
        return True
    if not (folder / META).is_file():
        return False
    with reading(folder / META), (folder / META).open("rb") as file:
        start = file.read(1 << 16)
    return b'"means"' in start and b'"quats"' in start


def read_sog(path: Path) -> Splats:
    """Version 1 or 2, from a .sog, a folder or its meta.json."""
    with reading(path, *_MALFORMED, *_UNDECODABLE):
        if path.is_dir() or path.suffix.lower() == ".json":
            return _decoded(path, path if path.is_dir() else path.parent)
        with zipfile.ZipFile(path) as bundle:
            # A folder that was zipped by hand has its own name inside.
            homes = [PurePosixPath(name).parent for name in bundle.namelist() if PurePosixPath(name).name == META]
            return _decoded(path, zipfile.Path(bundle, f"{homes[0]}/" if homes and homes[0].name else ""))


def _decoded(path: Path, home: Path | zipfile.Path) -> Splats:
    def content(name: str) -> bytes:
        if PurePosixPath(name.replace("\\", "/")).name != name or not (home / name).is_file():
            raise VisCtrlError(f"The SOG {path} lacks its {name}. Keep {META} and all of its pictures in one folder.")
        return (home / name).read_bytes()

    def picture(part: str, index: int = 0) -> np.ndarray:
        with Image.open(io.BytesIO(content(meta[part]["files"][index])), formats=["WEBP", "PNG"]) as opened:
            return np.asarray(opened.convert("RGBA"))

    def pixels(part: str, index: int = 0) -> np.ndarray:
        return picture(part, index).reshape(-1, 4)[:count].reshape(count, 4)

    meta = json.loads(content(META))
    if (version := meta.get("version", 1)) not in (1, 2):
        raise VisCtrlError(f"{path} is a SOG of version {version}, and only 1 and 2 are known. Export it as a PLY.")
    count = int(meta["count"] if version == 2 else meta["means"]["shape"][0])
    check_count(path, count)
    fine = pixels("means")[:, :3] + 256.0 * pixels("means", 1)[:, :3]
    logarithms, colours = _between(meta["means"], fine / 65535), pixels("sh0")
    first = _values(meta["sh0"], colours)
    arrays = {
        "means": np.sign(logarithms) * np.expm1(np.abs(logarithms)),
        "scales": _values(meta["scales"], pixels("scales")[:, :3]),
        "quats": _quaternions(pixels("quats")),
        "features_dc": first[:, :3],
        "opacities": opacity_logits(colours[:, 3:]) if version == 2 else first[:, 3:],
        "features_rest": np.empty((count, 0, 3)),
    }
    if "shN" in meta:
        palette, labels = picture("shN")[..., :3], pixels("shN", 1).astype(int)
        harmonics = {_ENTRIES_A_ROW * each: each for each in (3, 8, 15)}[palette.shape[1]]
        entries = _values(meta["shN"], palette).reshape(-1, harmonics, 3)
        arrays["features_rest"] = entries[labels[:, 0] + 256 * labels[:, 1]]
    return Splats.from_arrays(arrays)


def _values(part: Meta, stored: np.ndarray) -> np.ndarray:
    """Version 2 looks bytes up, and version 1 spreads them over a range."""
    if "codebook" in part:
        # JSON has no infinity, and writers leave null for it.
        return np.nan_to_num(np.array(part["codebook"], np.float32))[stored]
    return _between(part, stored / np.float32(255))


def _between(part: Meta, shares: np.ndarray) -> np.ndarray:
    low, high = (np.array(part[end], shares.dtype) for end in ("mins", "maxs"))
    return low + (high - low) * shares


def _quaternions(stored: np.ndarray) -> np.ndarray:
    largest = stored[:, 3].astype(int) - _FIRST_TAG
    others = (stored[:, :3] / np.float32(127.5) - 1) * math.sqrt(0.5) * (largest >= 0)[:, None]
    quats = np.sqrt((1 - (others**2).sum(axis=1, keepdims=True)).clip(0)).repeat(4, axis=1)
    np.put_along_axis(quats, _OTHERS[largest.clip(0)], others, axis=1)
    return quats


def write_sog(path: Path, splats: Splats) -> None:
    """A bundle of version 2."""
    with zipfile.ZipFile(path, "w") as bundle:

        def store(name: str, pixels: np.ndarray, width: int = 4 * math.ceil(math.sqrt(len(splats)) / 4)) -> str:
            # Dated 1980, so that the same scene gives the same bytes.
            bundle.writestr(zipfile.ZipInfo(f"{name}.webp"), _webp(pixels, width))
            return f"{name}.webp"

        bundle.writestr(zipfile.ZipInfo(META), json.dumps(_encoded(splats.arrays(), store)))


def _encoded(arrays: dict[str, np.ndarray], store: Callable[..., str]) -> Meta:
    order = morton_order(arrays["means"])
    means, quats = arrays["means"][order].astype(float), arrays["quats"][order]
    logarithms = np.sign(means) * np.log1p(np.abs(means))
    low, high = logarithms.min(axis=0), logarithms.max(axis=0)
    upper, lower = np.divmod(np.rint((logarithms - low) / np.where(high > low, high - low, 1) * 65535), 256)
    largest = np.abs(quats).argmax(axis=1)
    quats = quats * np.sign(np.take_along_axis(quats, largest[:, None], axis=1))
    others = as_bytes(np.take_along_axis(quats, _OTHERS[largest], axis=1) * math.sqrt(0.5) + 0.5)
    (sizes, scales), (shades, colours) = (codebook_of(arrays[name][order]) for name in ("scales", "features_dc"))
    colours = np.hstack([colours, opacity_bytes(arrays["opacities"][order])])
    places = [store("means_l", lower), store("means_u", upper)]
    meta = {
        "version": 2,
        "asset": {"generator": "visctrl"},
        "count": len(order),
        "means": {"mins": low.tolist(), "maxs": high.tolist(), "files": places},
        "scales": {"codebook": sizes.tolist(), "files": [store("scales", scales)]},
        "quats": {"files": [store("quats", np.column_stack([others, _FIRST_TAG + largest]))]},
        "sh0": {"codebook": shades.tolist(), "files": [store("sh0", colours)]},
    }
    if harmonics := arrays["features_rest"].shape[1]:
        size = min(_LARGEST_PALETTE, 2 ** int(math.log2(len(order))))
        palette, labels = palette_of(arrays["features_rest"].reshape(len(order), -1), size)
        levels, entries = codebook_of(palette)
        upper, lower = np.divmod(labels[order], 256)
        files = [store("shN_centroids", entries.reshape(-1, 3), _ENTRIES_A_ROW * harmonics)]
        files.append(store("shN_labels", np.column_stack([lower, upper, np.zeros_like(lower)])))
        meta["shN"] = {
            "count": len(palette),
            "bands": math.isqrt(harmonics),
            "codebook": levels.tolist(),
            "files": files,
        }
    return meta


def _webp(pixels: np.ndarray, width: int) -> bytes:
    rgba = np.zeros((math.ceil(len(pixels) / width), width, 4), np.uint8)
    rgba[..., 3] = 255
    rgba.reshape(-1, 4)[: len(pixels), : pixels.shape[1]] = pixels
    content = io.BytesIO()
    # `exact` keeps the values under an alpha of zero. More effort gains little on what is nearly noise.
    Image.fromarray(rgba).save(content, "WEBP", lossless=True, exact=True, method=1, quality=25)
    return content.getvalue()
