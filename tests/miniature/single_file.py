"""Write a diffusers folder as one checkpoint in the original Stable Diffusion layout, which diffusers only reads."""

import json
import re
import shutil

from diffusers.loaders.single_file_utils import DIFFUSERS_TO_LDM_MAPPING
from safetensors.torch import load_file, save_file

UNET_RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "time_emb_proj": "emb_layers.1",
    "conv_shortcut": "skip_connection",
}
VAE_PARTS = {
    "conv_shortcut": "nin_shortcut",
    "mid_block.resnets.0": "mid.block_1",
    "mid_block.resnets.1": "mid.block_2",
    "mid_block.attentions.0": "mid.attn_1",
    "group_norm": "norm",
    "to_out.0": "proj_out",
    "to_": "",
    "samplers.0": "sample",
    "resnets": "block",
    "down_blocks": "down",
}


def unet_name(name, config):
    if not (found := re.match(r"(down|mid|up)_blocks?\.(?:(\d)\.)?(\w+)\.(\d)\.(\w+)(.*)", name)):
        return DIFFUSERS_TO_LDM_MAPPING["unet"]["layers"][name]
    side, level, kind, number, part, rest = found.groups()
    part = UNET_RESNET[part] if kind == "resnets" else part
    if side == "mid":
        return f"middle_block.{2 * int(number) if kind == 'resnets' else 1}.{part}{rest}"
    layers = config["layers_per_block"]
    place = int(level) * (layers + 1) + (layers if "samplers" in kind else int(number))
    if side == "down":
        return f"input_blocks.{place + 1}.{int(kind == 'attentions')}.{'op' if 'samplers' in kind else part}{rest}"
    slot = {"resnets": 0, "attentions": 1, "upsamplers": 1 + ("Attn" in config["up_block_types"][int(level)])}[kind]
    return f"output_blocks.{place}.{slot}.{part}{rest}"


def vae_name(name, config):
    name = re.sub(r"up_blocks\.(\d)", lambda found: f"up.{len(config['up_block_types']) - 1 - int(found[1])}", name)
    for ours, theirs in VAE_PARTS.items():
        name = name.replace(ours, theirs)
    return DIFFUSERS_TO_LDM_MAPPING["vae"].get(name, name)


def save_single_file(model, folder):
    """The path of the checkpoint, in a new folder that also holds the configs and the tokenizer."""
    shutil.copytree(model, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    weights = {}
    for part, prefix, rename in (
        ("unet", "model.diffusion_model.", unet_name),
        ("vae", "first_stage_model.", vae_name),
        ("text_encoder", "cond_stage_model.transformer.text_model.", lambda name, _: name.removeprefix("text_model.")),
    ):
        config = json.loads((model / part / "config.json").read_text())
        (file,) = (model / part).glob("*.safetensors")
        weights |= {prefix + rename(name, config): value for name, value in load_file(file).items()}
    save_file(weights, folder / "model.safetensors")
    return folder / "model.safetensors"
