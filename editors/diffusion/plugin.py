"""VisCtrl's attention control around any stock Stable Diffusion pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image

from editors.diffusion.attention import Features, injecting, keys_and_values, recording
from editors.diffusion.backbone import Backbone
from editors.diffusion.canvas import Canvas
from editors.diffusion.ddim import Latents
from editors.errors import VisCtrlError


@contextmanager
def attention_control(
    pipeline: Any,
    reference: Image.Image,
    *,
    prompt: str = "",
    start: float = 0.2,
    start_layer: int = 1,
    steps: int = 10,
) -> Iterator[None]:
    """Inside the block, whatever a Stable Diffusion 1 or 2 pipeline draws takes the look of the reference.

    The reference's keys and values replace those of the pipeline's self-attention, at the cost of one more UNet
    sample a step. On leaving, also by an error, the pipeline is as it was.

    Args:
        pipeline: A diffusers text-to-image, img2img, inpainting or ControlNet pipeline, with any scheduler.
        reference: The look. Its transparent parts become white.
        prompt: What the reference shows.
        start: The noisiest share of the schedule, in which nothing is injected (the paper's S).
        start_layer: The first self-attention layer to inject, in the order in which they run (the paper's L).
        steps: DDIM steps of the reference's inversion.
    """
    backbone = Backbone(pipeline)
    schedule, unet, text = backbone.schedule, backbone.unet, backbone.embed([prompt])
    pixels = np.asarray(reference.convert("RGBA"), np.float32) / 255
    opaque = pixels[..., 3] > 0.5
    if not opaque.any():
        raise VisCtrlError("The reference is transparent all over. Give a picture whose subject is opaque.")
    clean = backbone.encode([Canvas.centred(opaque, backbone.size).cut_out(pixels[..., :3], opaque)])
    # An inpainting UNet also takes a mask and the known picture: here, nothing is masked.
    known = [torch.zeros_like(clean[:, :1]), clean] if unet.config.in_channels > clean.shape[1] else []
    projections = keys_and_values(block.self_attention for block in backbone.blocks[start_layer:])
    injected: Features = {}
    seen: dict[int, tuple[Latents, Latents]] = {}

    @torch.no_grad()
    def predict(latents: Latents, timestep: int) -> Latents:
        output = unet(torch.cat([latents, *known], 1).to(unet.dtype), timestep, text).sample
        return schedule.noise_in(latents, output.float(), timestep)

    def remember(latents: Latents, timestep: int) -> Latents:
        seen[timestep] = latents, predict(latents, timestep)
        return seen[timestep][1]

    def prepare(_: Any, arguments: tuple, named: dict) -> None:
        if len(arguments) > 2 and arguments[2] is text:  # The reference's own evaluation, from below.
            return
        injected.clear()
        timestep = round(torch.as_tensor(arguments[1] if len(arguments) > 1 else named["timestep"]).max().item())
        if timestep <= (1 - start) * len(schedule.signal):
            nearest = min(seen, key=lambda each: abs(each - timestep))
            with recording(projections) as features:
                predict(schedule.move(*seen[nearest], nearest, timestep), timestep)
            injected.update(features)

    levels = schedule.levels(steps)
    remember(schedule.trace(remember, clean, levels)[0], levels[0])
    with unet.register_forward_pre_hook(prepare, with_kwargs=True), injecting(injected, projections):
        yield
