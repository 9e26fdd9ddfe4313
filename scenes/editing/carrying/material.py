"""A subject's main material, held by its Gaussians, so that every side spares the same eyes and windows."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch

from editors.base import Mask, Matte, Picture
from editors.light.illumination import illumination
from editors.light.paintwork import EXTENT
from editors.light.split import levelled
from editors.pixels.filters import ramp, resize, scaled, size_of
from multiview.carrying.carrier import Target
from multiview.pictures.geometry import Box, extended, reframe
from multiview.pictures.matting import edit_box
from multiview.running.stage_keys import stage_key
from multiview.running.store import Arrays
from multiview.surfaces.lighting import Lighting
from scenes.editing.carrying.body import Body
from scenes.editing.lifting import SEEN, nearest_seen
from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats
from scenes.splats.render import lift, render

_MOST_VIEWS = 6
"""The probe is slow, and the first views of a cover show nearly all of a subject."""
_EXTENT = 340
"""The subject's size in pixels, as the side of a square of its area, at which its material is lifted and drawn."""
_ROUNDS = 3
_EDGE = 0.3, 0.7
"""Drawing blurs. Between these shares a pixel becomes a fitting."""


def judge_all_round(lighting: Lighting, target: Target, body: Body, splats: Splats) -> None:
    """The chosen view may show only the shaded side. Paint that looked right there would glow on the others."""
    views = [index for index in body.covering([target.anchor], target.anchor)[:_MOST_VIEWS] if body[index].any()]
    if not views:
        return
    material = lighting.surface.material
    if material.has_fittings:
        lighting.held = HeldMaterial(target, body, splats, views)
    old = levelled(material.old, [_side(lighting, target, body[index], index) for index in views])
    white = np.median([illumination(target.views.frame(index)) for index in views], axis=0)
    lighting.surface = replace(lighting.surface, material=replace(material, old=old), white=white)


def _side(lighting: Lighting, target: Target, mask: Mask, index: int) -> tuple[Picture, Mask]:
    """A small picture of the subject, and its material there."""
    box = Box.around(mask)
    size = scaled(box.size, min(1, EXTENT / np.sqrt(np.count_nonzero(mask))))
    source, inside = resize(target.views.working_crop(index, box), size), resize(mask[box.slices], size)
    material = inside & (lighting.material(index, source, inside)[0] > 0.5)
    return source, material if material.any() else inside


class HeldMaterial:
    def __init__(self, target: Target, body: Body, splats: Splats, views: Sequence[int]) -> None:
        self._target, self._body = target, body
        run = target.run
        self._splats = splats.with_degree(0)[body.lifted.members]
        assert target.lighting
        inputs = body.key, target.views.fingerprint, views, repr(target.lighting.surface), stage_key("material", run)
        stored = run.store.shelf("material", *inputs).fetch("held", lambda: self._lifted(views))
        self._values = torch.from_numpy(stored["values"]).to(splats.means.device)

    def __call__(self, index: int, mask: Mask) -> tuple[Matte, Matte]:
        """For a crop in which `mask` is the subject: the material's matte, and the nearness of a face's features."""
        shot, box = self._body.surface.shots[index], Box.around(self._body[index])
        camera = shot.camera.shrunk(self._shrink(index))
        drawn = render(self._splats, camera, values=self._values).picture.cpu().numpy()
        planes = drawn[..., :2] / np.maximum(drawn[..., 4:], 0.05)
        inner = Box.around(mask)
        planes = self._body.surface.in_photo(index, planes, box, inner.size)
        fitting, face = cv2.split(extended(planes, inner, Box(0, 0, *size_of(mask))))
        return ramp(fitting, *_EDGE[::-1]), face

    def _shrink(self, index: int) -> float:
        return max(1, np.sqrt(np.count_nonzero(self._body[index])) / _EXTENT)

    def _lifted(self, views: Sequence[int]) -> Arrays:
        pictures = [self._seen(index) for index in self._target.run.counting("material", views)]
        values = self._splats.means.new_zeros(len(self._splats), 4)
        # The first round is a weighted mean. Later ones undo its blur.
        for _ in range(_ROUNDS):
            summed = torch.zeros_like(values)
            for camera, picture in pictures:
                drawn, inside = render(self._splats, camera, values=values), picture[..., 2:]
                error = picture[..., :2] - inside * drawn.picture[..., :2] / drawn.alpha.clamp(min=0.05)
                summed[:, :3] += lift(self._splats, camera, torch.cat([error, inside], dim=-1))
            values[:, :2] = (values[:, :2] + summed[:, :2] / summed[:, 2:3].clamp(min=1e-6)).clamp(0, 1)
        return {"values": values[nearest_seen(self._splats, summed[:, 2] > SEEN / 10)].cpu().numpy()}

    def _seen(self, index: int) -> tuple[Camera, torch.Tensor]:
        """A view's fittings and face, each times the subject's mask, and that mask."""
        target, mask, shot = self._target, self._body[index], self._body.surface.shots[index]
        assert target.lighting
        box = edit_box(mask, target.subject)
        source = target.views.working_crop(index, box)
        inside = resize(mask[box.slices], size_of(source))
        matte, face = target.lighting.material(index, source, inside)
        planes = np.dstack([1 - matte, 0 * matte if face is None else face, np.ones_like(matte)]) * inside[..., None]
        whole = reframe(resize(planes, box.size), box, Box(0, 0, *size_of(mask)))
        camera = shot.camera.shrunk(self._shrink(index))
        return camera, self._splats.means.new_tensor(shot.as_pinhole(whole, camera.size))
