"""The papers' figures of an edit's inner workings, as labelled sheets."""

import re
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from editors.base import Picture
from editors.diffusion.attention import Features, attention_map, queries_and_keys, recording
from editors.diffusion.backbone import Backbone, Denoiser
from editors.diffusion.ddim import Latents
from editors.pixels.sheets import sheet

Tile = tuple[str, Picture]

TILE_HEIGHT = 256
COMPONENTS = 5
TIMESTEP = 401
"""Attention is shown halfway: the layout is decided, and noise does not hide it."""


def figure(rows: Sequence[Sequence[Tile]]) -> Picture:
    tiles = [[(label, (picture * 255).round().astype(np.uint8)) for label, picture in row] for row in rows]
    return sheet(tiles, TILE_HEIGHT) / np.float32(255)


def heat(values: Float[Tensor, "height width"]) -> Picture:
    levels = cv2.normalize(values.cpu().numpy(), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1] / np.float32(255)


def word_maps(backbone: Backbone, features: Features, latents: Latents) -> Float[Tensor, "positions height width"]:
    """One view's cross-attention to each position of its prompt, averaged over the layers that show objects."""
    blocks = backbone.map_blocks
    maps = torch.stack([attention_map(block.cross_attention, features)[0] for block in blocks]).mean(0)
    return maps.T.unflatten(1, (latents.shape[2] // blocks[0].reduction, -1))


def positions_of(span: tuple[int, int], pieces: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """The positions of the word pieces that cover these characters."""
    return tuple(position for position, (start, end) in enumerate(pieces) if start < span[1] and end > span[0])


def word_tiles(backbone: Backbone, maps: Tensor, prompt: str) -> list[Tile]:
    """A tile for each of the prompt's space-separated words."""
    pieces = backbone.pieces(prompt)
    words = re.finditer(r"\S+", prompt)
    return [(word[0], heat(maps[list(positions_of(word.span(), pieces))].sum(0))) for word in words]


@torch.no_grad()
def pass_figures(
    backbone: Backbone, denoiser: Denoiser, stages: Latents, prompts: Sequence[str], names: Sequence[str] = ()
) -> dict[str, Picture]:
    """Each stage of an edit, its cross-attention per word, and its self-attention's main components.

    These are VisCtrl's Figures 3 and 10.
    """
    names = names or ["source", *(f"pass {number}" for number in range(1, len(stages)))]
    prompts = [prompt for prompt in dict.fromkeys(prompts) if prompt.strip()] or [""]
    finest = [block for block in backbone.blocks if block.reduction > 1][-1]
    watched = queries_and_keys([finest.self_attention, *(block.cross_attention for block in backbone.map_blocks)])
    signal = backbone.schedule.signal[TIMESTEP]
    noise = torch.randn(stages.shape[1:], generator=torch.Generator().manual_seed(0)).to(stages.device)
    pictures = list(zip(names, backbone.decode(stages), strict=True))
    words, components = [[each] for each in pictures], [[each] for each in pictures]
    for number, stage in enumerate(stages.split(1)):
        for prompt in prompts:
            with recording(watched) as features:
                denoiser(signal**0.5 * stage + (1 - signal) ** 0.5 * noise, TIMESTEP, backbone.embed([prompt]))
            words[number] += word_tiles(backbone, word_maps(backbone, features, stage), prompt)
        attention = attention_map(finest.self_attention, features)[0].cpu()
        vectors = torch.linalg.svd(attention - attention.mean(0), full_matrices=False).U.T[:COMPONENTS]
        grids = vectors.unflatten(1, (stage.shape[2] // finest.reduction, -1))
        components[number] += [(f"component {rank}", heat(grid)) for rank, grid in enumerate(grids, 1)]
    figures = {"passes": figure([pictures]), "self_attention": figure(components)}
    return figures | ({"cross_attention": figure(words)} if any(prompts) else {})
