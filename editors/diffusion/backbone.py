"""A Stable Diffusion model: loading it, and its VAE, text encoder and UNet as plain calls."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from diffusers import StableDiffusionPipeline
from jaxtyping import Float
from torch import Tensor

from editors.base import Picture
from editors.diffusion.attention import Block, blocks_in_order, process_attention
from editors.diffusion.ddim import Latents, Schedule
from editors.diffusion.single_file import load_single_file
from editors.errors import VisCtrlError
from editors.networks.clock import clocked
from editors.networks.devices import Compute
from editors.networks.fetching import weights
from editors.networks.models import Network, holding

Texts = Float[Tensor, "prompts positions width"]
Cover = Float[Tensor, "views 1 height width"]
"""The share of each latent cell that a region covers."""

LARGEST_BATCH = 16
HOST_BATCH_BYTES = 2**30
"""What a batch may take where memory is shared with everything else, and a larger one is no faster."""
ACTIVATIONS = 100
"""A sample's peak memory in units of the UNet's first feature map."""
CONVOLUTIONS = 160
"""A UNet evaluation's time, in units of one of its first convolutions."""
VAE_EVALUATIONS = 3
"""The time to encode and decode a picture, in UNet evaluations."""


class Backbone(Network):
    """Attention control hooks the UNet, so an editor holds this from its first hook to its last."""

    source = weights.DIFFUSION

    def __init__(self, pipeline: Any) -> None:
        super().__init__(Compute(pipeline._execution_device, pipeline.unet.dtype))
        self.unet, self.vae = pipeline.unet, pipeline.vae
        self.tokenizer, self.text_encoder = pipeline.tokenizer, pipeline.text_encoder
        self.schedule = Schedule.from_config(pipeline.scheduler.config)
        self.blocks = blocks_in_order(self.unet)
        self.device = self.compute.device
        self.cell: int = pipeline.vae_scale_factor
        """The side of a latent cell, in pixels."""
        self.size: int = self.unet.config.sample_size * self.cell
        """The side of the pictures that the model was trained on."""

    @classmethod
    def load(cls, path: Path, compute: Compute, *options: Any) -> Self:
        pipeline = _load_pipeline(path, compute)
        config = pipeline.unet.config
        if config.addition_embed_type or config.in_channels != pipeline.vae.config.latent_channels:
            raise ValueError("it is not a text-to-image model of the Stable Diffusion 1 or 2 kind")
        for network in (pipeline.unet, pipeline.vae, pipeline.text_encoder):
            network.requires_grad_(False)
        for network in (pipeline.unet, pipeline.vae.encoder, pipeline.vae.decoder, pipeline.text_encoder):
            clocked(network)
        pipeline.unet.set_attn_processor(process_attention)
        return cls(pipeline)

    @property
    def map_blocks(self) -> list[Block]:
        """Where a word's attention outlines its object: at a quarter of the latent's side, but not under 8 cells."""
        wanted = min(4, self.unet.config.sample_size / 8)
        reduction = min((block.reduction for block in self.blocks), key=lambda each: abs(each - wanted))
        return [block for block in self.blocks if block.reduction == reduction]

    @holding
    @torch.no_grad()
    def encode(self, pictures: Sequence[Picture]) -> Latents:
        # One at a time: a picture in the VAE takes several times the memory of a sample in the UNet.
        batch = torch.from_numpy(np.stack(pictures)).to(self.device).permute(0, 3, 1, 2) * 2 - 1
        means = [self.vae.encode(each.to(self.vae.dtype)).latent_dist.mean for each in batch.split(1)]
        return torch.cat(means).float() * self.vae.config.scaling_factor

    def cells(self, planes: Sequence[np.ndarray]) -> Cover:
        """Each plane's mean over the latent's cells."""
        return F.avg_pool2d(torch.from_numpy(np.stack(planes))[:, None], self.cell).to(self.device)

    @holding
    @torch.no_grad()
    def decode(self, latents: Latents) -> list[Picture]:
        unscaled = (latents / self.vae.config.scaling_factor).to(self.vae.dtype)
        batch = torch.cat([self.vae.decode(each).sample for each in unscaled.split(1)]).float()
        if not (latents.isfinite().all() & batch.isfinite().all()):
            raise VisCtrlError("The diffusion model gave numbers that are not finite. Try --precision float32.")
        return list((batch / 2 + 0.5).clamp(0, 1).permute(0, 2, 3, 1).contiguous().cpu().numpy())

    @holding
    def pieces(self, prompt: str) -> list[tuple[int, int]]:
        """The characters of the prompt that each position covers; none for the start and end tokens."""
        spans = self.tokenizer(prompt, return_offsets_mapping=True, verbose=False).offset_mapping
        limit = self.text_encoder.config.max_position_embeddings
        if len(spans) > limit:
            raise VisCtrlError(
                f"The prompt '{prompt[:40]}...' is {len(spans) - 2} word pieces long, and the text encoder takes "
                f"{limit - 2}. Shorten it."
            )
        return spans

    @holding
    @torch.no_grad()
    def embed(self, prompts: Sequence[str]) -> Texts:
        for prompt in prompts:
            self.pieces(prompt)
        length = self.text_encoder.config.max_position_embeddings
        tokens = self.tokenizer(list(prompts), padding="max_length", max_length=length, return_tensors="pt").input_ids
        return self.text_encoder(tokens.to(self.device)).last_hidden_state.to(self.unet.dtype)

    def batch_size(self, injected_bytes: int) -> int:
        """How many samples fit into the UNet at once, in the memory that is free now, if each brings these bytes."""
        free = torch.cuda.mem_get_info(self.device)[0] // 2 if self.device.type == "cuda" else HOST_BATCH_BYTES
        feature_map = self.unet.config.sample_size**2 * self.unet.conv_in.out_channels * self.unet.dtype.itemsize
        return max(1, min(LARGEST_BATCH, free // (ACTIVATIONS * feature_map + injected_bytes)))

    @holding
    def seconds_for(self, evaluations: float) -> float:
        """Roughly how long one picture takes, through the VAE and this many UNet evaluations."""
        return (evaluations + VAE_EVALUATIONS) * CONVOLUTIONS * self._seconds_per_convolution

    @cached_property
    @torch.no_grad()
    def _seconds_per_convolution(self) -> float:
        convolution, side = self.unet.down_blocks[0].resnets[0].conv1, self.unet.config.sample_size
        features = torch.zeros(1, convolution.in_channels, side, side, device=self.device, dtype=self.unet.dtype)
        times = []
        for _ in range(3):
            began = time.perf_counter()
            convolution(features)[0, 0, 0, 0].item()
            times.append(time.perf_counter() - began)
        return min(times)


class Denoiser:
    """The UNet, for one editor, which is told how many samples it has evaluated."""

    def __init__(self, backbone: Backbone) -> None:
        self._unet, self._schedule = backbone.unet, backbone.schedule
        self.evaluations = 0

    def __call__(self, latents: Latents, timestep: int, texts: Texts) -> Float[Tensor, "prompts views c h w"]:
        """The noise in every view, as predicted under every prompt."""
        samples = latents.to(self._unet.dtype).repeat(len(texts), 1, 1, 1)
        self.evaluations += len(samples)
        times = torch.full((1,), timestep, device=samples.device)
        output = self._unet(samples, times, texts.repeat_interleave(len(latents), 0)).sample
        return self._schedule.noise_in(latents, output.float().unflatten(0, (len(texts), -1)), timestep)


def guided(predictions: Tensor, guidance: float) -> Latents:
    """Classifier-free guidance, from the predictions for the empty prompt and a prompt. A lone one stays as it is."""
    return torch.lerp(predictions[0], predictions[-1], guidance)


def _load_pipeline(path: Path, compute: Compute) -> Any:
    options = {
        "dtype": compute.dtype,
        "safety_checker": None,
        "feature_extractor": None,
        "requires_safety_checker": False,
    }
    if path.is_file():
        return load_single_file(path, compute, **options)
    pipeline = StableDiffusionPipeline.from_pretrained(
        path, variant=weights.variant(path), use_safetensors=True, local_files_only=True, **options
    )
    return pipeline.to(compute.device)
