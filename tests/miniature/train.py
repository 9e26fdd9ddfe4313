"""Train the miniature Stable Diffusion: `python -m tests.miniature.train FOLDER`, about 35 minutes on one core."""

import copy
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import tyro
from diffusers import AutoencoderKL

from tests.miniature.architecture import POSITIONS, build_pipeline
from tests.miniature.drawing import caption, draw, random_scene

VAE_STEPS = 4_000
LATENT_SPREAD = 0.5
"""Below Stable Diffusion's 1: flat shapes are so redundant that the noisiest step would otherwise decide everything."""
MAP_SIDE = 8


@dataclass(frozen=True)
class Recipe:
    folder: tyro.conf.Positional[Path]
    device: str = "cpu"
    pictures: int = 20_000
    steps: int = 7_000
    batch: int = 24
    seconds: float = float("inf")
    """The UNet's schedule is hurried so that it ends within this time."""
    binding: float = 0.02
    """The weight of the loss that teaches each word's attention to cover its object."""
    vae: Path | None = None
    """A trained VAE's folder, so that only the UNet and the text encoder are trained."""


class Optimiser:
    """Muon on matrices and flattened kernels, Adam on the rest, with a warm-up and a linear decay."""

    def __init__(self, modules, rate):
        self.rate, self.steps = rate, 0
        self.parameters = [parameter for module in modules for parameter in module.parameters()]
        matrices = [each for each in self.parameters if each.ndim > 1 and min(each.shape[:2]) > 8]
        # torch's Muon takes only two dimensions, so it gets views of the same storage.
        self.flat = {each: each.data.view(len(each), -1) for each in matrices}
        self.optimisers = [
            torch.optim.Muon(self.flat.values(), rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam([each for each in self.parameters if each not in self.flat], rate, (0.9, 0.99)),
        ]

    def step(self, loss, progress):
        self.steps += 1
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            holder = self.flat.get(parameter, parameter)
            holder.grad = gradient.reshape(holder.shape)
        for each in self.optimisers:
            each.param_groups[0]["lr"] = self.rate * min(self.steps / 60, 1.01 - progress)
            each.step()


def to_batch(scenes, device):
    return torch.from_numpy(np.stack([draw(*scene) for scene in scenes])).to(device).permute(0, 3, 1, 2) * 2 - 1


def train_vae(vae, rng):
    optimiser = Optimiser([vae], 4e-3)
    for step in range(VAE_STEPS):
        pictures = to_batch([random_scene(rng) for _ in range(6)], vae.device)
        posterior = vae.encode(pictures).latent_dist
        error = F.l1_loss(vae.decode(posterior.mean + 0.04 * torch.randn_like(posterior.mean)).sample, pictures)
        # Stable Diffusion's latents look like a small picture, with almost no variance; so do these.
        likeness = F.mse_loss(posterior.mean[:, :3], F.avg_pool2d(pictures, 4))
        tidiness = posterior.mean[:, 3].square().mean() + (posterior.logvar + 10).square().mean()
        optimiser.step(error + 0.15 * likeness + 0.01 * tidiness, step / VAE_STEPS)
        if step % 500 == 0:
            print(f"vae {step}: {error.item():.4f} after {time.process_time():.0f} s", flush=True)


def attention_targets(shapes):
    """Where each cell should look: on a shape, half at its words; the rest at the start token."""
    targets, position = torch.zeros(MAP_SIDE**2, POSITIONS), 2
    for shape in shapes:
        cover = torch.from_numpy(shape.cover(MAP_SIDE, MAP_SIDE)).reshape(-1, 1)
        targets[:, position : position + len(shape.words)] = 0.5 * cover / len(shape.words)
        position += len(shape.words) + 2
    targets[:, 0] = 1 - targets.sum(1)
    return targets


def watch_cross_attention(unet):
    """A list that receives the head-averaged maps of MAP_SIDE at every evaluation."""
    maps = []

    def record(layer, arguments, named):
        if arguments[0].shape[1] == MAP_SIDE**2:
            query = layer.head_to_batch_dim(layer.to_q(arguments[0]))
            key = layer.head_to_batch_dim(layer.to_k(named["encoder_hidden_states"]))
            maps.append(layer.get_attention_scores(query, key).unflatten(0, (-1, layer.heads)).mean(1))

    for name, layer in unet.named_modules():
        if name.endswith("attn2"):
            layer.register_forward_pre_hook(record, with_kwargs=True)
    return maps


def train_unet(pipeline, rng, recipe):
    scenes, device = [random_scene(rng) for _ in range(recipe.pictures)], recipe.device
    with torch.no_grad():
        batches = (to_batch(scenes[first : first + 16], device) for first in range(0, len(scenes), 16))
        latents = torch.cat([pipeline.vae.encode(batch).latent_dist.mean for batch in batches])
    pipeline.vae.register_to_config(scaling_factor=round(LATENT_SPREAD / latents.std((0, 2, 3)).mean().item(), 4))
    latents *= pipeline.vae.config.scaling_factor
    captions = [caption(shapes) for shapes, _ in scenes] + [""]
    tokens = pipeline.tokenizer(captions, padding="max_length", return_tensors="pt").input_ids.to(device)
    targets = torch.stack([attention_targets(shapes) for shapes, _ in scenes]).to(device)
    signals = pipeline.scheduler.alphas_cumprod.to(device)

    unet, text_encoder = copy.deepcopy(pipeline.unet), copy.deepcopy(pipeline.text_encoder)
    averages = [*pipeline.unet.parameters(), *pipeline.text_encoder.parameters()]
    maps, optimiser, recent = watch_cross_attention(unet), Optimiser([unet, text_encoder], 2e-3), []
    began, step, progress = time.monotonic(), 0, 0.0
    while progress < 1:
        step += 1
        chosen = torch.randint(len(scenes), (recipe.batch,), device=device)
        captioned = torch.rand(recipe.batch, device=device) > 0.35
        clean, noise = latents[chosen], torch.randn(recipe.batch, *latents.shape[1:], device=device)
        times = (torch.rand(recipe.batch, device=device) ** 0.8 * 1000).long().clamp(max=999)
        signal = signals[times].reshape(-1, 1, 1, 1)
        text = text_encoder(tokens[torch.where(captioned, chosen, -1)]).last_hidden_state
        velocity = unet(signal.sqrt() * clean + (1 - signal).sqrt() * noise, times, text).sample
        error = F.mse_loss(velocity, signal.sqrt() * noise - (1 - signal).sqrt() * clean)
        # A word's map covering its object is a property that Stable Diffusion gets from far longer training.
        straying = -(targets[chosen] * torch.stack(maps).mean(0).clamp(min=1e-6).log()).sum(2).mean(1)
        maps.clear()
        optimiser.step(error + recipe.binding * (straying * captioned).mean(), progress)
        with torch.no_grad():
            torch._foreach_lerp_(averages, optimiser.parameters, max(0.005, 10 / (step + 10)))
        recent.append(error.item())
        progress = max(step / recipe.steps, (time.monotonic() - began) / recipe.seconds)
        if step % 500 == 0 or progress >= 1:
            print(f"unet {step}: {np.mean(recent[-200:]):.4f} after {time.monotonic() - began:.0f} s", flush=True)
            save(pipeline, recipe.folder)


def save(pipeline, folder):
    halved = copy.deepcopy(pipeline)
    for network in (halved.unet, halved.vae, halved.text_encoder):
        network.half()
    halved.save_pretrained(folder)


def main(recipe):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, pipeline = np.random.default_rng(0), build_pipeline()
    pipeline.to(recipe.device)
    if recipe.vae:
        pipeline.vae.load_state_dict(AutoencoderKL.from_pretrained(recipe.vae).state_dict())
    else:
        train_vae(pipeline.vae, rng)
    save(pipeline, recipe.folder)
    train_unet(pipeline, rng, recipe)


if __name__ == "__main__":
    main(tyro.cli(Recipe))
