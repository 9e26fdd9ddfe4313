"""A Stable Diffusion 1 or 2 checkpoint in one file, which holds only weights.

diffusers would ask the hub for the rest, from a repository that for Stable Diffusion 2 is gone. Here the architecture
is read from the shapes of the weights, and the vocabulary is the one that open_clip ships, so no network is needed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from safetensors import safe_open
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from editors.networks.devices import Compute

Shapes = dict[str, list[int]]

_UNET_INPUT = "model.diffusion_model.input_blocks.0.0.weight"
_VAE_INPUT = "first_stage_model.encoder.conv_in.weight"
_EXTRA_CONDITION = "model.diffusion_model.label_emb.0.0.weight"
"""Stable Diffusion XL and unCLIP have it."""
_CLIP, _OPEN_CLIP = "cond_stage_model.transformer.", ("cond_stage_model.model.", "conditioner.embedders.0.model.")
"""Where Stable Diffusion 1 and 2 keep their text encoders."""
_LEVELS = 1, 2, 4, 4
"""The widths of the UNet's levels and of the VAE's, in units of the first."""
_HEAD_WIDTH = 64
_OPEN_CLIP_LAYERS = 23
"""Stable Diffusion 2 reads the last layer but one."""
_BASE_MODEL_STEPS = 875_000
"""The `global_step` of Stable Diffusion 2.0 base, which predicts noise."""
_NOISE_LIKENESS = 0.5
"""Given pure noise, a model that predicts noise returns it (a cosine near 1); one that predicts velocity doesn't."""


def load_single_file(path: Path, compute: Compute, **options: Any) -> Any:
    """The pipeline, on its device. A model_index.json beside the file, with its folders, overrides what is inferred."""
    if path.suffix != ".safetensors":
        raise ValueError("only .safetensors files are read, because other checkpoints can run code")

    def load(config: Path | str) -> Any:
        pipeline = StableDiffusionPipeline.from_single_file(str(path), config=str(config), **options)
        return pipeline.to(compute.device)

    if (path.parent / "model_index.json").is_file():
        return load(path.parent)
    with safe_open(path, "pt") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118 (it is no dict)
        declared = _declared_prediction(file, shapes)
    with TemporaryDirectory() as folder:
        _write_configs(shapes, Path(folder))
        pipeline = load(folder)
    is_second = _is_second_version(shapes)
    prediction = declared or (measured_prediction(pipeline) if is_second else "epsilon")
    pipeline.scheduler.register_to_config(prediction_type=prediction)
    if is_second and prediction == "v_prediction":
        pipeline.unet.register_to_config(sample_size=96)  # Those were trained at 768 pixels.
    return pipeline


def _is_second_version(shapes: Shapes) -> bool:
    return any(name.startswith(_OPEN_CLIP) for name in shapes)


def _declared_prediction(file: Any, shapes: Shapes) -> str | None:
    stated = (file.metadata() or {}).get("modelspec.prediction_type")
    if stated == "v" or "v_pred" in shapes:
        return "v_prediction"
    if stated == "epsilon" or ("global_step" in shapes and file.get_tensor("global_step") == _BASE_MODEL_STEPS):
        return "epsilon"
    return None


@torch.no_grad()
def measured_prediction(pipeline: Any) -> str:
    """What the UNet predicts. The two kinds of Stable Diffusion 2 have the same shapes, and most files don't say."""
    unet, device = pipeline.unet, pipeline.unet.device
    shape = 1, unet.config.in_channels, *[min(32, unet.config.sample_size)] * 2
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    text = pipeline.encode_prompt("", device, 1, False)[0]
    output = unet(noise.to(device, unet.dtype), pipeline.scheduler.config.num_train_timesteps - 1, text).sample
    likeness = torch.cosine_similarity(output.float().cpu().flatten(), noise.flatten(), dim=0)
    if not likeness.isfinite():
        raise ValueError("it gives numbers that are not finite, which --precision float32 may cure")
    return "epsilon" if likeness > _NOISE_LIKENESS else "v_prediction"


def empty_networks(shapes: Shapes) -> dict[str, Any]:
    """The networks that weights of these shapes belong to, without memory."""
    is_second = _is_second_version(shapes)
    words = [shape for name, shape in shapes.items() if _is_text(name, "token_embedding.weight")]
    if _UNET_INPUT not in shapes or not words:
        raise ValueError("it is not a whole text-to-image checkpoint of the Stable Diffusion 1 or 2 kind")
    if _VAE_INPUT not in shapes:
        raise ValueError("the checkpoint has no VAE in it")
    (vocabulary, text_width), (width, inputs, *_) = words[0], shapes[_UNET_INPUT]
    if inputs != 4 or _EXTRA_CONDITION in shapes:
        raise ValueError("it is not a text-to-image model of the Stable Diffusion 1 or 2 kind")
    layers = sum(_is_text(name, ".ln_1.weight" if is_second else ".layer_norm1.weight") for name in shapes)
    text = CLIPTextConfig(
        vocab_size=vocabulary,
        hidden_size=text_width,
        intermediate_size=4 * text_width,
        num_hidden_layers=min(layers, _OPEN_CLIP_LAYERS),
        num_attention_heads=text_width // _HEAD_WIDTH,
        hidden_act="gelu" if is_second else "quick_gelu",
    )
    with init_empty_weights():
        unet = UNet2DConditionModel(
            sample_size=64,
            block_out_channels=[width * level for level in _LEVELS],
            cross_attention_dim=text_width,
            # In diffusers this is the number of heads.
            attention_head_dim=[width * level // _HEAD_WIDTH for level in _LEVELS] if is_second else 8,
            use_linear_projection=is_second,
        )
        vae = AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * len(_LEVELS),
            up_block_types=["UpDecoderBlock2D"] * len(_LEVELS),
            block_out_channels=[shapes[_VAE_INPUT][0] * level for level in _LEVELS],
            layers_per_block=2,
            sample_size=512,
        )
        return {"unet": unet, "vae": vae, "text_encoder": CLIPTextModel(text)}


def _is_text(name: str, ending: str) -> bool:
    return name.startswith((_CLIP, *_OPEN_CLIP)) and name.endswith(ending)


def _write_configs(shapes: Shapes, folder: Path) -> None:
    """A diffusers folder with everything but weights."""
    networks, tokenizer = empty_networks(shapes), _tokenizer(_is_second_version(shapes))
    scheduler = DDIMScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", clip_sample=False, steps_offset=1
    )
    absent = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
    StableDiffusionPipeline(**networks, tokenizer=tokenizer, scheduler=scheduler, **absent).save_config(folder)
    for name in ("unet", "vae"):
        networks[name].save_config(folder / name)
    networks["text_encoder"].config.save_pretrained(folder / "text_encoder")
    tokenizer.save_pretrained(folder / "tokenizer")
    scheduler.save_config(folder / "scheduler")


def _tokenizer(is_second: bool) -> Any:
    from open_clip.tokenizer import SimpleTokenizer

    original, start, end = SimpleTokenizer(), "<|startoftext|>", "<|endoftext|>"
    renamed = {original.sot_token_id: start, original.eot_token_id: end}
    vocabulary = {renamed.get(number, piece): number for piece, number in original.encoder.items()}
    # open_clip pads with token 0, which is "!".
    padding = "!" if is_second else end
    return CLIPTokenizer(vocab=vocabulary, merges=list(original.bpe_ranks), pad_token=padding, model_max_length=77)
