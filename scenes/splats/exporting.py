"""A scene in the format of a viewer, standing upright there."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from scenes.splats.camera import Point, Similarity
from scenes.splats.files import SplatFile, nearest_axis
from scenes.splats.formats.packed import write_compressed_ply, write_spz
from scenes.splats.formats.quantising import SUREST
from scenes.splats.formats.sog import write_sog
from scenes.splats.formats.web_splat import write_web_splat
from scenes.splats.gaussians import Splats

_TO_Y_DOWN = {"-y": (0, 0), "y": (180, 0), "z": (90, 0), "-z": (-90, 0), "x": (0, -90), "-x": (0, 90)}
"""For each axis that can be up, the degrees about x and about z that give the coordinates of COLMAP and of PLY."""


class Format(NamedTuple):
    name: str
    write: Callable[[Path, Splats], None]
    up: str = "-y"
    """As its viewers take it."""


FORMATS = {
    "ply": Format("splats.upright.ply", lambda path, splats: SplatFile.of(splats).write(path)),
    "compressed-ply": Format("splats.compressed.ply", write_compressed_ply),
    "spz": Format("splats.spz", write_spz, "y"),
    "sog": Format("splats.sog", write_sog),
    "splat": Format("splats.splat", write_web_splat),
}


def export(folder: Path, kind: str, splats: Splats, up: Point) -> Path:
    """Write the scene into a folder, and return the file.

    Only axes are turned onto axes, so a scene that was upright stays where its owner has placed it.
    """
    chosen, storable = FORMATS[kind], _storable(splats.to("cpu"))
    if (own := nearest_axis(up)) != chosen.up:
        first, second = (Rotation.from_euler("xz", _TO_Y_DOWN[axis], degrees=True) for axis in (own, chosen.up))
        storable = storable.moved(Similarity((second.inv() * first).as_matrix().round()))
    chosen.write(folder / chosen.name, storable)
    return folder / chosen.name


def _storable(splats: Splats) -> Splats:
    """With unit rotations and finite numbers. Rows that nothing can draw are left out: one would spoil every range."""
    bounded = replace(
        splats,
        scales=splats.scales.clamp(-SUREST, SUREST),
        opacities=splats.opacities.clamp(-SUREST, SUREST),
        quats=splats.quats / splats.quats.norm(dim=1, keepdim=True),
    )
    sums = np.sum([values.flatten(1).sum(dim=1).numpy() for values in vars(bounded).values()], axis=0)
    sound = torch.from_numpy(np.isfinite(sums))
    return bounded if sound.all() else bounded[sound]
