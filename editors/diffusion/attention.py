"""Attention control: record the queries, keys and values of a UNet's attention layers, or replace them.

The control sits on the outputs of the projections, so the layers keep their own processors and fused attention.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from editors.errors import VisCtrlError
from editors.networks.attention import attend

Features = dict[nn.Module, Float[Tensor, "batch tokens width"]]
"""The output of each of some projections, in one evaluation."""


@dataclass(frozen=True)
class Block:
    """One transformer block of a UNet."""

    self_attention: Any
    cross_attention: Any
    reduction: int
    """How many times smaller than the latent's side its grid of tokens is."""


def blocks_in_order(unet: Any) -> list[Block]:
    """The blocks as they run. diffusers lists them as down, up, mid, which is no order to count layers in."""
    depth = len(unet.down_blocks)
    stages = [*unet.down_blocks, unet.mid_block, *unet.up_blocks]
    halvings = [*range(depth), depth - 1, *reversed(range(depth))]
    blocks = [
        Block(block.attn1, block.attn2, 2**halved)
        for stage, halved in zip(stages, halvings, strict=True)
        for transformer in getattr(stage, "attentions", ())
        for block in transformer.transformer_blocks
    ]
    if any(block.self_attention.fused_projections for block in blocks):
        raise VisCtrlError("Attention control needs separate projections. Call unfuse_qkv_projections() first.")
    return blocks


def first_fine_layer(blocks: Sequence[Block]) -> int:
    """Where the decoder's two finest resolutions begin. They carry a look, and the layers before them a layout."""
    finest = sorted({block.reduction for block in blocks})[:2]
    return 1 + max((number for number, block in enumerate(blocks) if block.reduction not in finest), default=0)


def process_attention(layer: Any, states: Tensor, encoder_hidden_states: Tensor | None = None, **_: Any) -> Tensor:
    """A diffusers attention processor for the UNets that this package loads, on the fastest attention there is."""
    context = states if encoder_hidden_states is None else encoder_hidden_states
    parts = layer.to_q(states), layer.to_k(context), layer.to_v(context)
    query, key, value = (part.unflatten(2, (layer.heads, -1)).transpose(1, 2) for part in parts)
    return layer.to_out[0](attend(query, key, value).transpose(1, 2).flatten(2))


def keys_and_values(layers: Iterable[Any]) -> list[nn.Module]:
    return [projection for layer in layers for projection in (layer.to_k, layer.to_v)]


def queries_and_keys(layers: Iterable[Any]) -> list[nn.Module]:
    return [projection for layer in layers for projection in (layer.to_q, layer.to_k)]


@contextmanager
def recording(projections: Iterable[nn.Module]) -> Iterator[Features]:
    """Yields the features that these projections last gave inside the block."""
    features: Features = {}
    with _hooked(projections, features.__setitem__):
        yield features


@contextmanager
def injecting(features: Mapping[nn.Module, Tensor], projections: Iterable[nn.Module] | None = None) -> Iterator[None]:
    """Inside the block, projections give their entry in `features`, if they have one at the time.

    Features of one sample serve a whole batch.
    """

    def replace(projection: nn.Module, own: Tensor) -> Tensor:
        return features[projection].expand(len(own), -1, -1) if projection in features else own

    with _hooked(features if projections is None else projections, replace):
        yield


def for_views(features: Sequence[Features]) -> Features:
    """Each view's features as one batch, laid out as `Denoiser` lays out its own: prompt by prompt."""
    return {
        projection: torch.stack([each[projection] for each in features], 1).flatten(0, 1) for projection in features[0]
    }


def with_contrast(values: Float[Tensor, "batch tokens width"], contrast: float) -> Tensor:
    """Values that give what Cross-Image Attention's sharpened map, (A - mean A) * contrast + mean A, would.

    A map's rows sum to 1, so spreading the values about their mean does the same, and attention can stay fused.
    """
    return torch.lerp(values.mean(1, keepdim=True), values, contrast)


def attention_map(layer: Any, features: Features) -> Float[Tensor, "batch queries keys"]:
    """A layer's attention, averaged over its heads, from its recorded queries and keys."""
    query, key = (features[each].float().unflatten(2, (layer.heads, -1)) for each in (layer.to_q, layer.to_k))
    return (torch.einsum("bqhd,bkhd->bhqk", query, key) * layer.scale).softmax(3).mean(1)


@contextmanager
def _hooked(projections: Iterable[nn.Module], hook: Callable[[nn.Module, Tensor], Tensor | None]) -> Iterator[None]:
    with ExitStack() as handles:
        for projection in projections:
            handles.enter_context(projection.register_forward_hook(lambda module, _, output: hook(module, output)))
        yield
