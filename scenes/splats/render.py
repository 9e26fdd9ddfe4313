"""Rendering Gaussians: with gsplat on a CUDA device where it works, with the numba rasteriser otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float32
from torch import Tensor

from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from scenes.raster.functions import Composite, Project, ScreenGradients
from scenes.raster.harmonics import MAX_DEGREE
from scenes.raster.project import DEPTH, VALUES, Eye
from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats
from scenes.splats.toolkit import uses_gsplat


@dataclass(frozen=True)
class Render:
    picture: Float32[Tensor, "height width 5"]
    """Red, green, blue and depth (or the four values asked for), each weighted by coverage; then alpha."""
    radii: Tensor
    """Each Gaussian's reach in pixels; zero if it is out of sight."""
    screen: Any
    """After a backward pass, its `grad` and `absgrad` are those of the Gaussians' places on the screen."""

    @property
    def alpha(self) -> Float32[Tensor, "height width 1"]:
        return self.picture[..., 4:]

    @property
    def depth(self) -> Float32[Tensor, "height width 1"]:
        return self.picture[..., 3:4] / self.alpha.clamp(min=1e-10)

    def over(self, background: Tensor | float) -> Float32[Tensor, "height width 3"]:
        return self.picture[..., :3] + (1 - self.alpha) * background


def render(
    parts: Splats | Sequence[Splats],
    camera: Camera,
    *,
    window: Box | None = None,
    values: Float32[Tensor, "n 4"] | None = None,
    degree: int = MAX_DEGREE,
    antialiased: bool = False,
) -> Render:
    """Draw one set of Gaussians, or several as one scene. Only sets that require gradients pay for them."""
    parts = [parts] if isinstance(parts, Splats) else parts
    degree = 0 if values is not None else min(degree, MAX_DEGREE, max(part.degree for part in parts))
    window, means = window or Box(0, 0, *camera.size), parts[0].means
    if not any(map(len, parts)):
        return Render(means.new_zeros(*window.size[::-1], 5), means.new_zeros(0, dtype=torch.int32), None)
    if uses_gsplat(means.device):
        return with_gsplat(parts, camera, window, values, degree, antialiased)
    # ns-eval and ns-viewer put a model on the GPU whether or not gsplat works there.
    parts, values = [part.to("cpu") for part in parts], None if values is None else values.cpu()
    drawn = _with_numba(parts, camera, window, values, degree, antialiased)
    return Render(drawn.picture.to(means.device), drawn.radii.to(means.device), drawn.screen)


def photograph(splats: Splats, camera: Camera, background: float = 0.0) -> Frame:
    with torch.no_grad():
        return to_frame(render(splats, camera).over(background).cpu().numpy())


def lift(splats: Splats, camera: Camera, picture: Tensor, window: Box | None = None) -> Float32[Tensor, "n channels"]:
    """For each Gaussian, the sum of a picture under it, weighted by its share of each pixel.

    A render is linear in the Gaussians' values, and this is its transpose.
    """
    with torch.enable_grad():
        values = splats.means.new_zeros(len(splats), 4).requires_grad_()
        drawn = render(splats, camera, window=window, values=values).picture
        sums = []
        for planes in picture.to(drawn).split(4, dim=-1):
            pull = torch.nn.functional.pad(planes, (0, 5 - planes.shape[-1]))
            sums.append(torch.autograd.grad(drawn, values, pull, retain_graph=True)[0][:, : planes.shape[-1]])
        return torch.cat(sums, dim=1)


def _with_numba(
    parts: Sequence[Splats], camera: Camera, window: Box, values: Tensor | None, degree: int, antialiased: bool
) -> Render:
    numbers = (*camera.axes, camera.position, camera.focal, camera.centre, camera.size, window)
    projected = []
    for part in parts:
        eye = Eye._make([*numbers, (min(degree, part.degree) + 1) ** 2 - 1, antialiased])
        shape = part.means, part.quats, part.scales.exp(), part.opacities[:, 0].sigmoid()
        projected.append(Project.apply(eye, *shape, part.features_dc, part.features_rest))
    ellipses, radii = projected[0] if len(parts) == 1 else map(torch.cat, zip(*projected, strict=True))
    depths = ellipses[:, DEPTH].detach()
    if values is not None:
        ellipses = torch.cat([ellipses[:, :VALUES], values], dim=1)
    screen = ScreenGradients()
    return Render(Composite.apply(ellipses, depths, radii, window, screen), radii, screen)


def with_gsplat(
    parts: Sequence[Splats], camera: Camera, window: Box, values: Tensor | None, degree: int, antialiased: bool
) -> Render:
    from gsplat import rendering

    splats = Splats.joined([part.with_degree(degree) for part in parts])
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    picture, alpha, info = rendering.rasterization(
        means=splats.means,
        quats=splats.quats,
        scales=splats.scales.exp(),
        opacities=splats.opacities[:, 0].sigmoid(),
        colors=torch.cat([splats.features_dc[:, None], splats.features_rest], dim=1) if values is None else values,
        viewmats=splats.means.new_tensor(camera.from_world[None]),
        Ks=splats.means.new_tensor([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]]),
        width=camera.size[0],
        height=camera.size[1],
        packed=False,
        render_mode="RGB+D" if values is None else "RGB",
        sh_degree=degree if values is None else None,
        absgrad=True,
        rasterize_mode="antialiased" if antialiased else "classic",
    )
    if info["means2d"].requires_grad:
        info["means2d"].retain_grad()
    return Render(torch.cat([picture[0], alpha[0]], dim=-1)[window.slices], info["radii"][0], info["means2d"])
