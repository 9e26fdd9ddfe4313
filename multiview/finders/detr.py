"""Loading DETR without timm.

Its checkpoints name a timm ResNet, which transformers can't build with the timm 0.6.7 that nerfstudio pins.
transformers' own ResNet is the same network under other names, so the weights are loaded into that.
"""

from typing import Any

import torch

_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_STAGES = 1, 2, 3, 4

_RENAMED = {
    r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
    r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
    **{rf"\.model\.layer{stage}\.": f".model.encoder.stages.{stage - 1}.layers." for stage in _STAGES},
    **{rf"\.conv{number}\.": f".layer.{number - 1}.convolution." for number in (1, 2, 3)},
    **{rf"\.bn{number}\.": f".layer.{number - 1}.normalization." for number in (1, 2, 3)},
    r"\.downsample\.0\.": ".shortcut.convolution.",
    r"\.downsample\.1\.": ".shortcut.normalization.",
}
"""From timm's names to transformers', applied in this order."""


def detr_pipeline(name: str, device: torch.device) -> Any:
    """The object-detection pipeline of DETR or one of its relatives."""
    from transformers import pipeline

    return pipeline("object-detection", model=load_detr(name), image_processor=name, device=device)


def load_detr(name: str) -> Any:
    from transformers import AutoConfig, AutoModelForObjectDetection, ResNetConfig

    config = AutoConfig.from_pretrained(name)
    named = getattr(config, "backbone_config", None)
    if named is None or named.model_type != "timm_backbone" or named.backbone not in _DEPTHS:
        return AutoModelForObjectDetection.from_pretrained(name, use_safetensors=True)
    config.backbone_config = ResNetConfig(depths=_DEPTHS[named.backbone], out_indices=named.out_indices)
    model = AutoModelForObjectDetection.from_pretrained(name, config=config, key_mapping=_RENAMED, use_safetensors=True)
    if named.output_stride == 16:
        _dilate(next(module for path, module in model.named_modules() if path.endswith(".stages.3.layers")))
    return model


def _dilate(blocks: Any) -> None:
    """The DC5 checkpoints: the last stage keeps its input's size, and spreads its later kernels instead."""
    first, *rest = blocks
    first.shortcut.convolution.stride = first.layer[1].convolution.stride = (1, 1)
    for block in rest:
        block.layer[1].convolution.dilation = block.layer[1].convolution.padding = (2, 2)
