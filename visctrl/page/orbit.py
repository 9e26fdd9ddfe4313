"""An edited scene, laid out for the page's 3D viewer."""

from pathlib import Path

import numpy as np

_VIEWER_DISTANCE = 5.0
"""Gradio's viewer looks along z at the origin from this far, with y down, and can't be told otherwise."""
_MOST_GAUSSIANS = 1_000_000


def write_centred(scene: Path) -> Path:
    """A small `.splat` copy of an `edit_scene` result, moved so that the viewer starts at the first camera."""
    from scenes.capture.formats import read_cameras
    from scenes.splats.camera import Similarity
    from scenes.splats.files import read_splats
    from scenes.splats.paths import focus_of

    cameras = read_cameras(scene / "dataset" / "transforms.json").cameras
    focus, first = focus_of(cameras), cameras[0]
    scale = _VIEWER_DISTANCE / float(np.linalg.norm(first.position - focus))
    splats = read_splats(scene / "splats.ply").splats().with_degree(0)
    splats = splats[splats.opacities[:, 0].argsort(descending=True)[:_MOST_GAUSSIANS]]
    splats = splats.moved(Similarity(first.axes, -first.axes @ focus, scale))
    rows = np.empty(len(splats), [("mean", "<f4", 3), ("size", "<f4", 3), ("rgba", "u1", 4), ("turn", "u1", 4)])
    rows["mean"], rows["size"] = splats.means, splats.scales.exp()
    rows["rgba"] = np.hstack([splats.colours, splats.opacities.sigmoid()]).clip(0, 1) * 255
    rows["turn"] = (splats.quats / splats.quats.norm(dim=1, keepdim=True) * 128 + 128).clamp(0, 255)
    path = scene.with_suffix(".splat")
    rows.tofile(path)
    return path
