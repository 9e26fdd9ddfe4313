"""Edited views as the subject's Gaussians are trained on them."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from editors.pixels.filters import blur, depth, fill, grow, ramp
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, to_frame
from scenes.capture.shots import Shot
from scenes.editing.reconstruct import default_downscale
from scenes.plugin.training import Example
from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats
from scenes.splats.render import Render, render

_CPU_PIXELS = 200_000
"""Without CUDA, a view is shrunk until its part around the subject has no more pixels than this."""
_SURROUND = 10
_COARSER, _FAINT = 6, 0.15
_SOFTENING = 1.3
"""In pixels: the blur that a short run leaves, as it averages views that never quite agree."""
_MOST_ADDED = 0.1
"""Of a channel's range. A bold edge that overshoots further trains ragged."""


@dataclass(frozen=True)
class Overlay:
    """A view's edit as a pinhole camera sees it."""

    shot: Shot
    camera: Camera
    window: Box
    levels: np.ndarray
    """8-bit colour, premultiplied, and alpha."""
    margin: float
    """How many of its pixels past the subject an edit may reach."""

    @classmethod
    def of(cls, shot: Shot, layer: Layer | None, downscale: float, grow_by: int) -> "Overlay | None":
        if layer is None:
            return None
        camera = shot.camera.shrunk(downscale)
        levels = to_frame(np.dstack([layer.colour * layer.alpha[..., None], layer.alpha]))
        levels = shot.as_pinhole(reframe(levels, layer.box, Box(0, 0, *shot.camera.size)), camera.size)
        box, margin = Box.around(levels[..., 3] > 0), grow_by / downscale
        window = box.padded(_SURROUND + int(margin)).clipped(camera.size)
        return None if box.is_empty else cls(shot, camera, window, levels[window.slices].copy(), margin)

    @property
    def cover(self) -> np.ndarray:
        return self.levels[..., 3] * np.float32(1 / 255)

    def holding(self, subject: Splats) -> "Overlay":
        """With a window that takes in all that these Gaussians colour. Outside it, training lets them run wild."""
        small = self.camera.shrunk(_COARSER)
        reach = Box.around(render(subject, small, degree=0).alpha[..., 0].cpu().numpy() > _FAINT)
        if reach.is_empty:
            return self
        window = self.window.union(Box(*(_COARSER * edge for edge in reach.padded(1)))).clipped(self.camera.size)
        return replace(self, window=window, levels=reframe(self.levels, self.window, window))

    def sharpened(self) -> "Overlay":
        """With as much fine detail added as a short run will lose. The edit's outline stays as it is."""
        cover = self.cover[..., None]
        paint = self.levels[..., :3] / np.float32(255)
        around = blur(paint, _SOFTENING) / np.maximum(blur(self.cover, _SOFTENING), 1e-4)[..., None]
        added = np.clip(paint - cover * around, -_MOST_ADDED, _MOST_ADDED)
        return replace(self, levels=to_frame(np.dstack([np.minimum(paint + added, cover), cover])))

    def example(self, subject: Splats, frozen: Splats, is_key: bool) -> Example:
        """The edit over the scene's own render.

        Over the photo, the subject's Gaussians would stray to mend whatever the frozen ones render imperfectly.
        Frozen Gaussians that can't hide the subject are drawn once, as a backdrop, and not at every step.
        """
        alone = render(subject, self.camera, window=self.window, degree=0)
        in_front = self._in_front(alone, frozen)
        backdrop = self._drawn(frozen[~in_front])
        near = self._drawn(subject, frozen[in_front])
        scene, cover = near + (1 - near[..., 3:]) * backdrop, self.cover[..., None]
        alpha = scene[..., 3:]
        paint, rest = self.levels[..., :3] / np.float32(255), scene[..., :3] / np.maximum(alpha, 1e-4)
        haze = ramp(alpha, 0.95, 0.8) * np.minimum(alone.alpha.cpu().numpy() / np.maximum(alpha, 1e-4), 1)
        if haze.any():
            # Against nothing, the subject's faint fringe would stay as a halo of its old colour.
            rest += haze * (fill(paint / np.maximum(cover, 1e-4), self.cover > 0.9) - rest)
        colour = paint + (1 - cover) * rest
        picture = to_frame(np.dstack([colour, np.maximum(alpha, cover if self.margin else cover * (alpha > 0.7))]))
        trusted = self.shot.trusted(self.camera.size)
        trusted = None if trusted is None else trusted[self.window.slices]
        if self.margin and not is_key:
            # Only an editor can say whether something new reaches into the margin here.
            edited = self.cover > 0.5
            trusted = (edited | ~grow(edited, self.margin)) & (True if trusted is None else trusted)
        return Example(self.camera, picture, trusted, self.window, to_frame(backdrop), in_front.nonzero()[:, 0])

    def _drawn(self, *parts: Splats) -> np.ndarray:
        return render(parts, self.camera, window=self.window).picture[..., [0, 1, 2, 4]].cpu().numpy()

    def _in_front(self, drawn: Render, frozen: Splats) -> Tensor:
        solid = drawn.alpha[..., 0].cpu().numpy() > 0.3
        if not solid.any():
            return torch.ones(len(frozen), dtype=torch.bool, device=frozen.means.device)
        surface = fill(drawn.depth[..., 0].cpu().numpy(), solid)
        pixels, depths = self.camera.project(frozen.means.nan_to_num(0, 0, 0).cpu().numpy())
        pixels -= self.window[:2]
        held = pixels.clip(0, np.subtract(self.window.size, 1))
        x, y = held.astype(int).T
        away = np.hypot(depth(~solid)[y, x], np.hypot(*(pixels - held).T))
        reach = 3 * frozen.scales.amax(dim=1).exp().cpu().numpy() * self.camera.focal[0] / np.maximum(depths, 1e-6)
        hides = (depths > 0) & (depths < 1.04 * surface[y, x]) & (away < reach + self.margin + 2)
        return torch.from_numpy(hides).to(frozen.means.device)


def affordable_downscale(shot: Shot, layer: Layer | None, device: torch.device) -> float:
    if device.type == "cuda":
        return default_downscale([shot], device)
    return 1 if layer is None else math.sqrt(math.prod(layer.box.size) / _CPU_PIXELS)
