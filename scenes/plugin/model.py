"""splatfacto on any device, with the part of a scene that is not being edited held still."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.model_components.lib_bilagrid import BilateralGrid
from nerfstudio.models.splatfacto import SplatfactoModel, SplatfactoModelConfig, random_quat_tensor
from nerfstudio.utils.colors import get_color
from pytorch_msssim import ssim as torch_ssim
from torch import Tensor
from torch.nn import Parameter, ParameterDict

from editors.errors import VisCtrlError
from scenes.plugin.schedule import Phase
from scenes.raster import similarity
from scenes.raster.harmonics import C0, MAX_DEGREE
from scenes.splats.camera import Camera, pose_from
from scenes.splats.gaussians import NAMES, Splats, disc_scales
from scenes.splats.render import Render, render
from scenes.splats.toolkit import uses_gsplat

_VIEWER_BACKGROUND = (0.1490, 0.1647, 0.2157)
_SMALLEST_SIDE = 96
"""Coarse-to-fine training never shrinks a picture below this."""
_CPU_GAUSSIANS = 150_000
_CUDA_GAUSSIANS = 3_000_000
"""With their gradients and Adam's two moments these take 2.8 GB, which leaves a card of 8 GB room to draw them."""


@dataclass
class PortableSplatfactoConfig(SplatfactoModelConfig):
    """splatfacto, with or without CUDA. A run shorter than 30,000 steps goes through its schedule faster."""

    _target: type = field(default_factory=lambda: PortableSplatfacto)
    max_gaussians: int | None = None
    """Densification stops at this many trained Gaussians. By default: 3,000,000 with CUDA, 150,000 without."""
    lpips: bool = False
    """Also report LPIPS when evaluating, which downloads AlexNet."""
    surfels: bool = False
    """Keep the trained Gaussians flat, as those of 2DGS are."""


class PortableSplatfacto(SplatfactoModel):
    config: PortableSplatfactoConfig
    seed_points: tuple[Tensor, Tensor] | None

    def populate_modules(self) -> None:
        config = self.config
        if config.sh_degree > MAX_DEGREE or config.camera_optimizer.mode != "off":
            raise VisCtrlError("This model takes harmonics up to degree 3 and fixed cameras. Drop those model options.")
        if self.seed_points is None or config.random_init or not len(self.seed_points[1]):
            places = (torch.rand(config.num_random, 3) - 0.5) * config.random_scale
            self.seed_points = places, 255 * torch.rand(config.num_random, 3)
        self.gauss_params = ParameterDict({name: Parameter(torch.empty(0)) for name in NAMES})
        self.phase, self.step, self._loaded_frozen = Phase(), 0, -1
        self.optimizers: dict[str, torch.optim.Optimizer] = {}
        self.adopt(first_gaussians(*self.seed_points))
        self.camera_optimizer = config.camera_optimizer.setup(num_cameras=self.num_train_data, device="cpu")
        self.crop_box = None
        named = config.background_color != "random"
        self.background_color = get_color(config.background_color) if named else torch.tensor(_VIEWER_BACKGROUND)
        if config.use_bilateral_grid:
            self.bil_grids = BilateralGrid(self.num_train_data, *config.grid_shape)

    def adopt(self, live: Splats, frozen: Splats | None = None) -> None:
        """Train these Gaussians from now on. The `frozen` ones are drawn with them and never change."""
        live, device = live.with_degree(self.config.sh_degree), self.means.device
        if self.config.sh_degree == 0:
            live = replace(live, features_dc=live.colours.logit(1e-4))
        # New Parameters, as gsplat's densifier makes: autograd remembers the shape of one that has been trained.
        for name, values in vars(live).items():
            self.gauss_params[name] = Parameter(values.detach().to(device, copy=True).contiguous())
            if optimizer := self.optimizers.get(name):
                optimizer.state.clear()
                optimizer.param_groups[0]["params"] = [self.gauss_params[name]]
        self.frozen = None if frozen is None else frozen.with_degree(live.degree).to(device)
        self.follow(self.phase)

    def follow(self, phase: Phase) -> None:
        self.phase, self.strategy = phase, phase.strategy(self.config, self.num_train_data)
        self.strategy_state = self.strategy.initialize_state()

    def resize(self, values: dict[str, Tensor]) -> None:
        # In place: the optimisers hold these very Parameters, and would go on training ones that were replaced.
        for name, parameter in self.gauss_params.items():
            parameter.data, parameter.grad = values[name].detach().to(parameter.device, copy=True).contiguous(), None

    def state_dict(self, *args: Any, **options: Any) -> dict[str, Any]:
        """A checkpoint holds the whole scene, with the frozen Gaussians last, so that every ns-* command sees all."""
        state, prefix = super().state_dict(*args, **options), options.get("prefix", "")
        state[f"{prefix}frozen"] = torch.tensor(-1 if self.frozen is None else len(self.frozen))
        if self.frozen is not None:
            dc = self.frozen.features_dc if self.config.sh_degree else self.frozen.colours.logit(1e-4)
            for name, values in vars(replace(self.frozen, features_dc=dc)).items():
                state[f"{prefix}gauss_params.{name}"] = torch.cat([self.gauss_params[name].data, values])
        return state

    def load_state_dict(self, state: dict[str, Any], **options: Any) -> None:
        values = {name: state[f"gauss_params.{name}"] for name in NAMES}
        if values["features_rest"].shape[1] != self.features_rest.shape[1]:
            degree = Splats(**values).degree
            raise VisCtrlError(
                f"The checkpoint has harmonics of degree {degree}. Set --pipeline.model.sh-degree to it."
            )
        self.resize(values)
        self.frozen, self._loaded_frozen = None, int(state.get("frozen", -1))
        torch.nn.Module.load_state_dict(self, state, strict=False)

    def get_training_callbacks(self, attributes: Any) -> list[Any]:
        self.optimizers, self._schedules = attributes.optimizers.optimizers, attributes.optimizers.config
        self.follow(Phase(0, attributes.trainer._start_step + attributes.trainer.config.max_num_iterations))
        if (count := self._loaded_frozen) >= 0:
            live = self.num_points - count
            self.frozen = gaussians_of(self).map(lambda values: values.detach()[live:].clone())
            self.resize({name: values[:live] for name, values in self.gauss_params.items()})
        return super().get_training_callbacks(attributes)

    def step_cb(self, optimizers: Any, step: int) -> None:
        self.step = step
        for name in NAMES:
            if not self._schedules[name]["scheduler"]:
                rate = self._schedules[name]["optimizer"].lr * self.phase.rate(name, step)
                self.optimizers[name].param_groups[0]["lr"] = rate

    def step_post_backward(self, step: int) -> None:
        drawn, live = self._drawn, self.num_points
        grad, absgrad = (each[:, :live].to(self.device) for each in (drawn.screen.grad, drawn.screen.absgrad))
        screen = SimpleNamespace(grad=grad, absgrad=absgrad)
        height, width = drawn.picture.shape[:2]
        info = {"means2d": screen, "radii": drawn.radii[None, :live], "width": width, "height": height}
        if live >= (self.config.max_gaussians or (_CUDA_GAUSSIANS if uses_gsplat(self.device) else _CPU_GAUSSIANS)):
            self.strategy.grow_grad2d = self.strategy.grow_scale2d = np.inf
        own_step = step - self.phase.first + 1
        info |= {"n_cameras": 1, "gaussian_ids": None}
        self.strategy.step_post_backward(self.gauss_params, self.optimizers, self.strategy_state, own_step, info)
        if self.config.surfels:
            self.scales.data.copy_(disc_scales(self.scales.data[:, :2]))

    def get_outputs(self, camera: Cameras) -> dict[str, Any]:
        """A training camera's metadata may hold an `Example`, whose window and backdrop spare most of the drawing."""
        view, metadata = pinhole_of(camera), camera.metadata or {}
        example = metadata.get("example")
        self._downscale = 1
        if self.training:
            most = 2 ** int(np.log2(max(1, min(view.size) / _SMALLEST_SIDE)))
            factor = self._downscale = min(self.phase.downscale(self.step, self.config), most)
            focal, centre = (tuple(np.divide(each, factor)) for each in (view.focal, view.centre))
            view = replace(view, focal=focal, centre=centre, size=(view.size[0] // factor, view.size[1] // factor))
        parts = [gaussians_of(self), *([] if self.frozen is None else [self.frozen])]
        if self.phase.is_short_edit:
            # It keeps the gloss that it starts with, and would learn none worth the cost.
            parts[0] = replace(parts[0], features_rest=parts[0].features_rest.detach())
        behind = background = self._get_background_color()
        if example and example.backdrop is not None:
            backdrop = torch.from_numpy(example.backdrop).to(self.device) / 255
            parts[1], behind = parts[1][example.in_front], backdrop[..., :3] + (1 - backdrop[..., 3:]) * background
        if self.crop_box is not None and not self.training:
            parts = [part[self.crop_box.within(part.means).reshape(-1)] for part in parts]
        drawn: Render = render(
            parts,
            view,
            window=example and example.window,
            degree=self.phase.degree(self.step, self.config) if self.training else MAX_DEGREE,
            antialiased=self.config.rasterize_mode == "antialiased",
        )
        rgb, depth = drawn.over(behind).clamp(0, 1), None
        if self.training:
            self._drawn = drawn
            if self.config.use_bilateral_grid and "cam_idx" in metadata:
                rgb = self._apply_bilateral_grid(rgb[None], metadata["cam_idx"], *rgb.shape[:2])[0]
        else:
            background = background.expand(rgb.shape)
        if self.config.output_depth_during_training or not self.training:
            depth = torch.where(drawn.alpha > 0, drawn.depth, drawn.depth.detach().max())
        return {"rgb": rgb, "depth": depth, "accumulation": drawn.alpha, "background": background}

    def _get_downscale_factor(self) -> int:
        return self._downscale

    def get_gt_img(self, image: Tensor) -> Tensor:
        image = image.to(self.device)
        image = image.float().mul_(1 / 255) if image.dtype == torch.uint8 else image
        return self._downscale_if_required(image)

    def _downscale_if_required(self, image: Tensor) -> Tensor:
        if self._downscale == 1:
            return image
        return torch.nn.functional.avg_pool2d(image.float().permute(2, 0, 1)[None], self._downscale)[0].permute(1, 2, 0)

    def psnr(self, picture: Tensor, target: Tensor) -> Tensor:
        return -10 * torch.nn.functional.mse_loss(picture.detach(), target).log10()

    def ssim(self, target: Tensor, picture: Tensor) -> Tensor:
        if min(picture.shape[2:]) < similarity.WINDOW:
            return picture.new_ones(())
        if picture.is_cuda:
            return torch_ssim(target, picture, data_range=1.0)
        return similarity.ssim(target[0].permute(1, 2, 0), picture[0].permute(1, 2, 0))

    def lpips(self, target: Tensor, picture: Tensor) -> Tensor:
        return self._lpips[0](target, picture) if self.config.lpips else torch.tensor(np.nan)

    @cached_property
    def _lpips(self) -> list[Any]:
        """In a list, so that it stays out of checkpoints."""
        from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

        return [LearnedPerceptualImagePatchSimilarity(normalize=True).to(self.device)]

    def get_image_metrics_and_images(self, outputs: Any, batch: Any) -> tuple[dict[str, float], dict[str, Tensor]]:
        metrics, images = super().get_image_metrics_and_images(outputs, batch)
        return {name: value for name, value in metrics.items() if self.config.lpips or "lpips" not in name}, images


def gaussians_of(model: SplatfactoModel) -> Splats:
    """Any splatfacto's trained Gaussians, not copied."""
    return from_parameters(model.gauss_params)


def from_parameters(parameters: Any) -> Splats:
    splats = Splats(*(parameters[name] for name in NAMES))
    # Without higher harmonics, splatfacto stores colours as logits.
    return splats if splats.degree else replace(splats, features_dc=(splats.features_dc.sigmoid() - 0.5) / C0)


def first_gaussians(places: Tensor, colours: Tensor) -> Splats:
    """Faint spheres on these points, each as wide as its neighbours are far; colours run to 255."""
    from scipy.spatial import KDTree

    distances = KDTree(places.numpy()).query(places.numpy(), k=min(4, len(places)))[0][:, 1:]
    sizes = torch.from_numpy(distances.mean(axis=1)).float().clamp(min=1e-6)
    return replace(Splats.round(places.float(), sizes, colours / 255, 0.1), quats=random_quat_tensor(len(places)))


def pinhole_of(camera: Cameras) -> Camera:
    fx, fy, cx, cy = (each.item() for each in (camera.fx, camera.fy, camera.cx, camera.cy))
    pose = pose_from(camera.camera_to_worlds.detach().cpu().numpy().reshape(-1, 4))
    return Camera(*pose, (fx, fy), (cx, cy), (int(camera.width.item()), int(camera.height.item())))


def nerfstudio_cameras(cameras: list[Camera]) -> Cameras:
    poses = torch.tensor(np.array([camera.to_world[:3] for camera in cameras]), dtype=torch.float32)
    fx, fy, cx, cy = torch.tensor([(*each.focal, *each.centre) for each in cameras], dtype=torch.float32).T.clone()
    width, height = torch.tensor([camera.size for camera in cameras]).T.clone()
    return Cameras(poses, fx, fy, cx, cy, width, height)
