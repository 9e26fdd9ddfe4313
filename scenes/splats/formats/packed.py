"""Niantic's SPZ and SuperSplat's compressed PLY, through gsply, which is slow to import."""

import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scenes.splats.formats.faults import check_count, reading
from scenes.splats.formats.quantising import SUREST, morton_order
from scenes.splats.gaussians import Splats

_DAMAGE = ValueError, EOFError, struct.error, zlib.error
_SPZ_VERSION = 3
"""Version 4 is the same numbers in another container, which older viewers can't open."""
_PLACE_BITS, _USUAL_FRACTION_BITS, _MOST_FRACTION_BITS = 23, 12, 16
"""An SPZ's places are in fixed point."""


def read_spz(path: Path) -> Splats:
    import gsply
    import zstandard

    with reading(path, *_DAMAGE, zstandard.ZstdError):
        with path.open("rb") as file:
            start = file.read(1 << 16)
        header = start if start.startswith(b"NGSP") else zlib.decompressobj(31).decompress(start, 16)
        if header.startswith(b"NGSP"):
            check_count(path, struct.unpack_from("<I", header, 8)[0])
        return _from_gsply(gsply.read_spz(path))


def read_compressed_ply(path: Path) -> Splats:
    import gsply

    with reading(path, *_DAMAGE):
        return _from_gsply(gsply.plyread(path))


def write_spz(path: Path, splats: Splats) -> None:
    import gsply

    means, scales, quats, opacities, colours, rest = _for_gsply(splats)
    reaches = np.quantile(np.abs(means).max(axis=1), [1, 0.999])
    for_all, for_most = (_PLACE_BITS - math.frexp(reach)[1] for reach in reaches)
    # A few strays far away are pulled in, rather than costing all others their precision.
    bits = np.clip(max(for_all, min(for_most, _USUAL_FRACTION_BITS)), 1, _MOST_FRACTION_BITS)
    data = gsply.GSData.from_arrays(means, scales, quats, opacities, colours, rest, format="ply")
    gsply.write_spz(path, data, version=_SPZ_VERSION, fractional_bits=int(bits))


def write_compressed_ply(path: Path, splats: Splats) -> None:
    import gsply

    path.write_bytes(gsply.compress_to_bytes(*_for_gsply(splats)))


def _from_gsply(data: Any) -> Splats:
    rest = np.empty((len(data.means), 0, 3)) if data.shN is None or not data.shN.size else data.shN
    arrays = {"means": data.means, "scales": data.scales, "quats": data.quats, "features_dc": data.sh0}
    opacities = data.opacities[:, None].clip(-SUREST, SUREST)
    return Splats.from_arrays(arrays | {"features_rest": rest, "opacities": opacities})


def _for_gsply(splats: Splats) -> list[Any]:
    """Neighbours together: a compressed PLY spreads its few bits over the extent of each 256 Gaussians in a row."""
    arrays = splats[torch.from_numpy(morton_order(splats.means.numpy()))].arrays()
    shape = [arrays["means"], arrays["scales"], arrays["quats"], arrays["opacities"][:, 0]]
    return [*shape, arrays["features_dc"], arrays["features_rest"] if splats.degree else None]
