"""Whether a camera has a clear view of an object."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from scenes.capture.alone.staging import Plane
from scenes.splats.camera import Camera, Point, Similarity
from scenes.splats.gaussians import Splats
from scenes.splats.render import render

_SIDE, _GAUSSIANS = 32, 12_000
_CLOSE = 0.4
"""As a share of the distance to the object: what is nearer to the lens spoils the picture, wherever it is in it."""


class Probe:
    """A coarse copy of what lies between the object and cameras at one distance, in which a view takes milliseconds."""

    def __init__(self, splats: Splats, planes: Sequence[Plane], centre: Point, radius: float, lens: Camera) -> None:
        distance = float(np.linalg.norm(lens.position - centre))
        self._change = Similarity(offset=-centre, scale=1 / distance)
        # From very near, the rest of the object is in the way like anything else.
        radius = min(radius, distance * math.sin(math.atan(lens.centre[0] / lens.focal[0])))
        away = (splats.means - splats.means.new_tensor(centre)).norm(dim=1)
        inside, around = _thinned(splats, away < radius, 1 / 3), away - 3 * splats.scales.amax(dim=1).exp() < distance
        # The floor under the object is no part of it, unless the views aim there.
        for plane in (each for each in planes if not each.holds(centre)):
            inside = inside[torch.from_numpy(~plane.holds(inside.means.numpy()))]
        self._object = inside.moved(self._change)
        self._scene = Splats.joined([inside, _thinned(splats, around & (away >= radius), 2 / 3)]).moved(self._change)

    def clearness(self, camera: Camera) -> float:
        """From 0 to 1: the share of the object that shows, or of the picture that is free, whichever is less."""
        if not len(self._object):
            return 0.0
        small, count = camera.moved(self._change).within(_SIDE), len(self._object)
        values = torch.zeros(len(self._scene), 4)
        values[:count, 0] = 1
        values[count:, 1] = torch.from_numpy(small.project(self._scene.means[count:].numpy())[1] < _CLOSE)
        # Without antialiasing, each Gaussian would cover at least one of these large pixels.
        alone = render(self._object, small, values=values[:count], antialiased=True).picture[..., 0]
        shown, close = render(self._scene, small, values=values, antialiased=True).picture[..., :2].mean(dim=(0, 1))
        return float(min(shown / alone.mean().clamp(min=1e-6), 1 - close))


def _thinned(splats: Splats, among: torch.Tensor, share: float) -> Splats:
    """About this share of a probe's Gaussians, covering as much: the large ones, and some of the small, enlarged."""
    rows = among.nonzero()[:, 0]
    scales = splats.scales[rows].double().clamp(min=-30)
    areas = (scales.sum(dim=1) - scales.amin(dim=1)).exp() * splats.opacities[rows, 0].sigmoid() + 1e-300
    chances = torch.ones_like(areas)
    for _ in range(3 if len(rows) > share * _GAUSSIANS else 0):
        chances = (areas * share * _GAUSSIANS / areas.sum()).clamp(max=1)
        # The largest are certain, and leave the rest more chances.
        areas = areas.clamp(max=areas.sum() / (share * _GAUSSIANS))
    kept = torch.rand(len(rows), generator=torch.Generator().manual_seed(0)) < chances
    chosen = splats[rows[kept]]
    return replace(chosen, scales=chosen.scales - chances[kept, None].log().float() / 2)
