"""The rasteriser's plain twin: gsplat's torch reference code and nerfacc's compositing, tile by tile."""

import numpy as np
import torch
from gsplat.cuda import _torch_impl as reference
from nerfacc import render_weight_from_alpha

from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats


def random_scene(count, size, seed=0, degree=3, scale=0.05):
    """Gaussians of mixed shapes around the origin, some out of sight, and a tilted camera that looks at them."""
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape):
        return torch.randn(count, *shape, generator=generator)

    rest = 0.3 * normal((degree + 1) ** 2 - 1, 3)
    splats = Splats(0.7 * normal(3), np.log(scale) + 0.6 * normal(3), normal(4), normal(3), rest, 3 * normal(1))
    camera = Camera.looking_at(np.array([0.1, 0, 0]), np.array([1.0, -2, 1.5]), np.array([0.2, 0, 1]), size[0], size)
    return splats, camera


def rasterization(means, quats, scales, opacities, colors, viewmats, Ks, width, height, **options):
    """What `gsplat.rasterization` computes for one camera."""
    antialiased = options["rasterize_mode"] == "antialiased"
    covariances, _ = reference._quat_scale_to_covar_preci(quats, scales, compute_preci=False)
    radii, centres, depths, conics, shares = reference._fully_fused_projection(
        means, covariances, viewmats, Ks, width, height, calc_compensations=antialiased
    )
    opacities = opacities * shares[0] if antialiased else opacities
    if options["sh_degree"] is not None:
        directions = means - viewmats[0].inverse()[:3, 3]
        colors = (reference._spherical_harmonics(options["sh_degree"], directions, colors) + 0.5).clamp(min=0)
    if options["render_mode"] == "RGB+D":
        colors = torch.cat([colors, depths.T], dim=1)
    colors = torch.cat([colors, torch.ones_like(colors[:, :1])], dim=1)
    order = depths[0].argsort(stable=True)
    order = order[radii[0, order] > 0]
    low, high = (centres[0, order].detach() + sign * radii[0, order, None] for sign in (-1, 1))
    offsets, rows = [], []
    for top in range(0, height, 16):
        row = []
        for left in range(0, width, 16):
            corner = torch.tensor([left, top])
            near = order[((low < corner + 16) & (high > corner)).all(dim=1)]
            pixels = torch.cartesian_prod(torch.arange(16), torch.arange(16)).flip(1) + corner + 0.5
            offset = centres[0, near] - pixels[:, None]
            if offset.requires_grad:
                offset.retain_grad()
                offsets.append((near, offset))
            row.append(_composite(offset, conics[0, near], opacities[near], colors[near]).reshape(16, 16, -1))
        rows.append(torch.cat(row, dim=1))
    picture = torch.cat(rows)[None, :height, :width]
    centres.offsets = offsets
    return picture[..., :-1], picture[..., -1:], {"means2d": centres, "radii": radii}


def _composite(offset, conics, opacities, colours):
    (dx, dy), (a, b, c) = offset.unbind(-1), conics.unbind(-1)
    alpha = (opacities * torch.exp(-(a * dx * dx + c * dy * dy) / 2 - b * dx * dy)).clamp(max=0.999)
    alpha = alpha * (alpha >= 1 / 255)
    if not len(colours):
        return alpha @ colours
    weights, light = render_weight_from_alpha(alpha)
    return (weights * (light * (1 - alpha) > 1e-4)) @ colours


def absolute_gradients(centres):
    """What gsplat calls `absgrad`, after a backward pass."""
    summed = torch.zeros(centres.shape[1:], dtype=centres.dtype)
    for near, offset in centres.offsets:
        summed.index_add_(0, near, offset.grad.abs().sum(dim=0))
    return summed
