"""Stable Diffusion 1.5's architecture with seeded random weights, and the time of one UNet evaluation.

python -m benchmarks.full_size build FOLDER
python -m benchmarks.full_size time MODEL [DEVICE [PRECISION]]
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from diffusers import AutoencoderKL, StableDiffusionPipeline, UNet2DConditionModel
from diffusers.models.attention_processor import AttnProcessor2_0
from transformers import CLIPTextConfig, CLIPTextModel

from editors.diffusion.attention import injecting, keys_and_values, recording
from editors.diffusion.backbone import Backbone
from editors.networks.devices import choose_compute
from editors.networks.models import SHARED
from tests.miniature.architecture import build_pipeline, build_tokenizer

REPEATS = 4


def build(folder: Path) -> None:
    torch.manual_seed(0)
    unet = UNet2DConditionModel(sample_size=64, cross_attention_dim=768, attention_head_dim=8)
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(128, 256, 512, 512),
        layers_per_block=2,
        sample_size=512,
    )
    assert (unet.num_parameters(), vae.num_parameters()) == (859_520_964, 83_653_863)
    text = CLIPTextModel(CLIPTextConfig(hidden_size=768, intermediate_size=3072, num_attention_heads=12))
    parts = vae, text, build_tokenizer(positions=77), unet, build_pipeline("epsilon").scheduler
    partial = folder.with_name(f"{folder.name}.partial")
    StableDiffusionPipeline(*parts, None, None, None, False).save_pretrained(partial)
    partial.rename(folder)


@torch.no_grad()
@contextmanager
def stock_attention(backbone) -> Iterator[None]:
    ours = backbone.unet.attn_processors
    backbone.unet.set_attn_processor(AttnProcessor2_0())
    yield
    backbone.unet.set_attn_processor(ours)


def time_evaluations(model: str, device: str | None = None, precision: str | None = None) -> dict[str, float]:
    """Seconds for one sample: stock and controlled in turn, and stock in float32 as plain Algorithm 1 runs it."""

    def seconds(backbone, control, samples=1):
        side, unet = backbone.unet.config.sample_size, backbone.unet
        latents = torch.randn(samples, 4, side, side, device=backbone.device, dtype=unet.dtype)
        texts = backbone.embed([""] * samples)
        began = time.perf_counter()
        with control:
            unet(latents, 401, texts).sample.sum().item()
        return (time.perf_counter() - began) / samples

    backbone = SHARED.get(Backbone, model, choose_compute(device, precision))
    projections = keys_and_values(block.self_attention for block in backbone.blocks[1:])
    with recording(projections) as features:
        seconds(backbone, nullcontext())
    pairs = [
        (seconds(backbone, stock_attention(backbone)), seconds(backbone, injecting(features))) for _ in range(REPEATS)
    ]
    stock, controlled = map(min, zip(*pairs, strict=True))
    estimate = backbone.seconds_for(1) - backbone.seconds_for(0)
    backbone = SHARED.get(Backbone, model, choose_compute(device, "float32"))
    plain = min(seconds(backbone, stock_attention(backbone), samples=2) for _ in range(2))
    return {"stock": stock, "controlled": controlled, "estimate": estimate, "plain": plain}


if __name__ == "__main__":
    if sys.argv[1] == "build":
        build(Path(sys.argv[2]))
    else:
        print(json.dumps(time_evaluations(*sys.argv[2:])))
