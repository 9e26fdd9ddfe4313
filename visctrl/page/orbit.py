"""An edited scene, laid out for the page's 3D viewer."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

# Gradio's viewer circles the origin, with y down. It starts this far off and this many radians round, with a long lens,
# and can't be told otherwise.
_VIEWER_DISTANCE, _VIEWER_TURN = 5.0, 0.5
_STEP_BACK = 1.5
"""Makes up for some of that lens. Further from the cameras, walls and floaters get in the way."""
_MOST_GAUSSIANS = 1_000_000


def write_centred(scene: Path) -> Path:
    """A smaller copy of an `edit_scene` result, moved so that the viewer starts upright on the first camera's side."""
    from scenes.capture.formats import read_cameras
    from scenes.splats.camera import Similarity
    from scenes.splats.files import SplatFile, read_splats
    from scenes.splats.paths import focus_of

    cameras = read_cameras(scene / "dataset" / "transforms.json").cameras
    focus, first = focus_of(cameras), cameras[0]
    down = np.mean([camera.axes[1] for camera in cameras], axis=0)
    ahead = [-np.sin(_VIEWER_TURN), 0, np.cos(_VIEWER_TURN)]
    turn = Rotation.align_vectors([[0, 1, 0], ahead], [down, focus - first.position], [np.inf, 1])[0].as_matrix()
    scale = _VIEWER_DISTANCE / _STEP_BACK / float(np.linalg.norm(focus - first.position))
    splats = read_splats(scene / "splats.ply").splats().with_degree(0)
    splats = splats[splats.opacities[:, 0].argsort(descending=True)[:_MOST_GAUSSIANS]]
    path = scene.with_name("for-the-browser.ply")
    SplatFile.of(splats.moved(Similarity(turn, -turn @ focus, scale))).write(path)
    return path
