"""Attention, by the fastest route on this device."""

from typing import Any

import torch
from jaxtyping import Float

from editors.networks.hardware import has_instructions

_BLOCK = 2**19
"""Scores held at once: they should stay in a core's own cache."""


def attend(
    query: Float[torch.Tensor, "batch heads queries width"],
    key: Float[torch.Tensor, "batch heads keys width"],
    value: Float[torch.Tensor, "batch heads keys width"],
    scale: float | None = None,
) -> Float[torch.Tensor, "batch heads queries width"]:
    """softmax(QK^T / sqrt(d)) V."""
    needs_gradients = any(each.requires_grad for each in (query, key, value))
    if query.device.type == "cpu" and query.dtype == torch.bfloat16 and not needs_gradients and _fused_is_slow():
        return attend_in_blocks(query, key, value, query.shape[-1] ** -0.5 if scale is None else scale)
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=scale)


def attend_in_blocks(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float) -> torch.Tensor:
    queries, keys, values = (each.flatten(0, 1) for each in (query * scale, key, value))
    rows = max(64, _BLOCK // keys.shape[1])
    heads = max(1, rows // queries.shape[1])
    result = torch.empty_like(queries, memory_format=torch.contiguous_format)
    for group in zip(*(each.split(heads) for each in (queries, keys, values, result)), strict=True):
        transposed, mixed = group[1].transpose(1, 2).contiguous(), group[2].contiguous()
        for block, out in zip(group[0].split(rows, 1), group[3].split(rows, 1), strict=True):
            out.copy_(torch.bmm(torch.bmm(block, transposed).softmax(-1), mixed))
    return result.view(query.shape)


def _fused_is_slow() -> bool:
    """Torch's fused kernel uses bfloat16 instructions only with AMX; plain products use them on any such processor."""
    return not has_instructions("amx-tile")


def for_transformers() -> str:
    """The name under which `attend` serves as a transformers model's `attn_implementation`, for unmasked attention."""
    from transformers import AttentionInterface

    def forward(
        module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **options: Any
    ) -> tuple[torch.Tensor, None]:
        return attend(query, key, value, options.get("scaling")).transpose(1, 2).contiguous(), None

    AttentionInterface.register("visctrl", forward)
    return "visctrl"
