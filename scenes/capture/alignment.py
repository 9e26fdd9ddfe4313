"""Whether splats that were trained elsewhere line up with a capture's cameras."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from editors.errors import VisCtrlError
from editors.filters import blur
from scenes.capture.shots import Capture
from scenes.splats.camera import Similarity
from scenes.splats.gaussians import Splats
from scenes.splats.render import render

_SIDE = 128
_VIEWS = 6
_LINED_UP = 0.5


def line_up(capture: Capture, splats: Splats, candidates: Sequence[Similarity], path: Path | str) -> Similarity:
    """The change of coordinates that takes the cameras to the splats, among those that trainers are known to make."""
    shots = capture.shots[:: max(1, len(capture) // _VIEWS)][:_VIEWS]
    photos = [shot.picture(shot.camera.within(_SIDE).size)[..., :3] / np.float32(255) for shot in shots]
    best = 0.0, candidates[0]
    for change in candidates:
        drawn = [render(splats, shot.camera.within(_SIDE).moved(change)).picture.cpu().numpy() for shot in shots]
        score = float(np.median([_likeness(*pair) for pair in zip(photos, drawn, strict=True)]))
        best = max(best, (score, change), key=lambda each: each[0])
        if score > 0.85:
            break
    if best[0] < _LINED_UP:
        raise VisCtrlError(
            f"The splats in {path} don't line up with the cameras (their renders correlate {best[0]:.2f} with the "
            "photos). Give the capture that they were trained from, their nerfstudio run, or the splat file alone."
        )
    return best[1]


def _likeness(photo: np.ndarray, drawn: np.ndarray) -> float:
    """The correlation of mid-sized detail where there are Gaussians: a cropped scene leaves the rest empty."""
    alpha = drawn[..., 4:]
    solid = alpha[..., 0] > 0.5
    if solid.mean() < 0.005:
        return 0.0
    first, second = ((blur(each, 1) - blur(each, 6))[solid].ravel() for each in (photo * alpha, drawn[..., :3].copy()))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
