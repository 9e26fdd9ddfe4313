"""DINOv2 tokens, which say which part of a subject is which."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
import torch
from jaxtyping import Float32

from editors.base import Matte, Picture
from editors.networks.attention import for_transformers
from editors.networks.clock import clocked
from editors.networks.devices import Compute
from editors.networks.fetching import weights
from editors.networks.hub import imagenet_pixels, pretrained
from editors.networks.models import Network, holding
from editors.pixels.filters import resize, scaled, size_of

Tokens = Float32[np.ndarray, "rows columns width"]

_REMEMBERED = 12
"""Enough for a view and a few references with their mirror images. Each takes about a megabyte."""


class Dino(Network):
    source = weights.DINO
    kept = 2

    def __init__(self, folder: Path, compute: Compute) -> None:
        from transformers import Dinov2Model

        super().__init__(compute)
        self._model = clocked(pretrained(Dinov2Model, folder, compute, attn_implementation=for_transformers()))
        self._latest: dict[object, Tokens] = {}

    @holding
    @torch.inference_mode()
    def tokens(self, picture: Picture, count: int) -> Tokens:
        """About `count` unit-length tokens, in a grid of the picture's shape.

        The last few are kept, so that the same edit with another setting does not wait for them again.
        """
        key = hashlib.sha256(np.ascontiguousarray(picture).data).digest(), picture.shape, count
        if (tokens := self._latest.pop(key, None)) is None:
            pixels, grid = self._pixels(picture, count)
            tokens = _as_grid(self._model(pixels).last_hidden_state, grid)
        self._latest = dict([*self._latest.items(), (key, tokens)][-_REMEMBERED:])
        return tokens.copy()

    @holding
    @torch.inference_mode()
    def attention(self, picture: Picture, count: int) -> tuple[Tokens, Matte]:
        """The tokens, and how much the class token attends to each in the last layer."""
        pixels, grid = self._pixels(picture, count)
        output = self._model(pixels, output_hidden_states=True)
        last = self._model.encoder.layer[-1]
        states = last.norm1(output.hidden_states[-2])[0]
        # Only one row of the attention map is needed, so the fused attention can stay on.
        to_query, to_key = [part for part in last.attention.modules() if isinstance(part, torch.nn.Linear)][:2]
        heads = self._model.config.num_attention_heads
        query, keys = to_query(states[0]).view(heads, -1), to_key(states[1:]).view(len(states) - 1, heads, -1)
        shares = ((keys * query).float().sum(-1) / query.shape[-1] ** 0.5).softmax(0).mean(-1)
        return _as_grid(output.last_hidden_state, grid), shares.view(grid[::-1]).cpu().numpy()

    def _pixels(self, picture: Picture, count: int) -> tuple[torch.Tensor, tuple[int, int]]:
        width, height = size_of(picture)
        columns, rows = scaled((width, height), (count / (width * height)) ** 0.5)
        grid = min(max(columns, 4), count // 4), min(max(rows, 4), count // 4)
        side = self._model.config.patch_size
        return imagenet_pixels(resize(picture, (grid[0] * side, grid[1] * side), cv2.INTER_CUBIC), self.compute), grid


def _as_grid(states: torch.Tensor, grid: tuple[int, int]) -> Tokens:
    return torch.nn.functional.normalize(states[0, 1:].float(), dim=-1).view(grid[1], grid[0], -1).cpu().numpy()
