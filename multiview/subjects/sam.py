"""Segment Anything, asked about one picture at a time."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from editors.attention import for_transformers
from editors.base import Mask
from editors.clock import clocked
from editors.devices import Compute
from editors.filters import resize, size_of
from editors.hub import imagenet_pixels, loading, pretrained
from multiview.store import digest
from multiview.views import Frame

Point = tuple[float, float]
Corners = tuple[float, float, float, float]


class Segmenter(Protocol):
    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        """Masks that answer the prompt, each with the model's confidence in it."""


def load_sam2(model_class: Any, name: str, side: int, compute: Compute) -> Any:
    """SAM 2.1 for square inputs of another side than the 1024 pixels that it was trained on."""
    with loading(name, "--tracking.model"):
        config = pretrained(model_class.config_class, name)
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_config.image_size = [side, side]
        config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        options = {"dtype": compute.dtype, "use_safetensors": True, "attn_implementation": for_transformers()}
        model = pretrained(model_class, name, config=config, **options)
    for part in model.children():
        clocked(part)
    return model.to(compute.device).eval()


def sam2_pixels(frame: Frame, side: int, compute: Compute) -> torch.Tensor:
    return imagenet_pixels(resize(frame, (side, side)) * np.float32(1 / 255), compute)


def mask_from_logits(logits: torch.Tensor, size: tuple[int, int]) -> Mask:
    return resize(logits.float().cpu().numpy(), size) > 0


def _stability(logits: torch.Tensor) -> float:
    """How little a mask changes with its threshold. A mask that half includes something comes out speckled."""
    return float((logits > 1).sum() / (logits > -1).sum().clamp(min=1))


class Sam2Segmenter:
    def __init__(self, name: str, side: int, compute: Compute) -> None:
        from transformers import Sam2Model

        self._model = load_sam2(Sam2Model, name, side, compute)
        self._side, self._compute = side, compute
        self._embeddings: dict[str, list[torch.Tensor]] = {}

    @torch.inference_mode()
    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        size, device = size_of(frame), self._compute.device
        to_model = torch.tensor([self._side / size[0], self._side / size[1]], device=device)
        prompt = {}
        if box:
            prompt["input_boxes"] = (torch.tensor(box, device=device).view(2, 2) * to_model).view(1, 1, 4)
        if on or off:
            prompt["input_points"] = torch.tensor([[[*on, *off]]], device=device) * to_model
            prompt["input_labels"] = torch.tensor([[[1] * len(on) + [0] * len(off)]], device=device)
        answer = self._model(image_embeddings=self._embed(frame), multimask_output=True, **prompt)
        scored = zip(answer.pred_masks[0, 0], answer.iou_scores[0, 0].tolist(), strict=True)
        return [(mask_from_logits(logits, size), score * _stability(logits)) for logits, score in scored]

    def _embed(self, frame: Frame) -> list[torch.Tensor]:
        """Keeps the last few, so that another click on a frame costs only the decoder."""
        key = digest(frame)
        embedding = self._embeddings.get(key)
        if embedding is None:
            embedding = self._model.get_image_embeddings(sam2_pixels(frame, self._side, self._compute))
            self._embeddings = dict([*self._embeddings.items(), (key, embedding)][-6:])
        return embedding


class OriginalSegmenter:
    """The first SAM, from one of its `.pth` files."""

    def __init__(self, path: Path, compute: Compute) -> None:
        from segment_anything import SamPredictor, sam_model_registry

        with loading(str(path), "--sam"):
            weights = torch.load(path, map_location="cpu", weights_only=True)
            width = weights["image_encoder.pos_embed"].shape[-1]
            model = sam_model_registry[{768: "vit_b", 1024: "vit_l", 1280: "vit_h"}[width]]()
            model.load_state_dict(weights)
        self._predictor = SamPredictor(model.to(compute.device))
        self._shown = ""

    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        if self._shown != digest(frame):
            self._predictor.set_image(frame)
            self._shown = digest(frame)
        points = (np.array([*on, *off]), np.array([1] * len(on) + [0] * len(off))) if on or off else (None, None)
        masks, scores, _ = self._predictor.predict(*points, box=np.array(box) if box else None)
        return list(zip(masks, scores.tolist(), strict=True))


@lru_cache(maxsize=2)
def load_segmenter(name: str, side: int, original: Path | None, compute: Compute) -> Segmenter:
    return OriginalSegmenter(original, compute) if original else Sam2Segmenter(name, side, compute)
