"""Segment Anything, asked about one picture at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from editors.base import Mask
from editors.networks.attention import for_transformers
from editors.networks.clock import clocked
from editors.networks.devices import Compute
from editors.networks.fetching import weights
from editors.networks.hub import imagenet_pixels, pretrained
from editors.networks.models import Network, holding
from editors.pixels.filters import resize, size_of
from multiview.pictures.views import Frame
from multiview.running.store import digest

Point = tuple[float, float]
Corners = tuple[float, float, float, float]


class Segmenter(Protocol):
    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        """Masks that answer the prompt, each with the model's confidence in it."""


def load_sam2(model_class: Any, folder: Path, side: int, compute: Compute) -> Any:
    """SAM 2.1 for square inputs of another side than the 1024 pixels that it was trained on."""
    config = model_class.config_class.from_pretrained(folder)
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_config.image_size = [side, side]
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    model = pretrained(model_class, folder, compute, config=config, attn_implementation=for_transformers())
    for part in model.children():
        clocked(part)
    return model


def sam2_pixels(frame: Frame, side: int, compute: Compute) -> torch.Tensor:
    return imagenet_pixels(resize(frame, (side, side)) * np.float32(1 / 255), compute)


def mask_from_logits(logits: torch.Tensor, size: tuple[int, int]) -> Mask:
    return resize(logits.float().cpu().numpy(), size) > 0


def _stability(logits: torch.Tensor) -> float:
    """How little a mask changes with its threshold. A mask that half includes something comes out speckled."""
    return float((logits > 1).sum() / (logits > -1).sum().clamp(min=1))


class Sam2Segmenter(Network):
    source = weights.SAM
    kept = 2

    def __init__(self, folder: Path, compute: Compute, side: int) -> None:
        from transformers import Sam2Model

        super().__init__(compute)
        self._model, self._side = load_sam2(Sam2Model, folder, side, compute), side
        self._embeddings: dict[str, list[torch.Tensor]] = {}

    @holding
    @torch.inference_mode()
    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        size, device = size_of(frame), self.compute.device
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
            embedding = self._model.get_image_embeddings(sam2_pixels(frame, self._side, self.compute))
            self._embeddings = dict([*self._embeddings.items(), (key, embedding)][-6:])
        return embedding


class OriginalSegmenter(Network):
    """The first SAM, from one of its `.pth` files."""

    source = weights.ORIGINAL_SAM
    always_float32 = True

    def __init__(self, path: Path, compute: Compute) -> None:
        from segment_anything import SamPredictor, sam_model_registry

        super().__init__(compute)
        state = torch.load(path, map_location="cpu", weights_only=True)
        width = state["image_encoder.pos_embed"].shape[-1]
        model = sam_model_registry[{768: "vit_b", 1024: "vit_l", 1280: "vit_h"}[width]]()
        model.load_state_dict(state)
        self._predictor = SamPredictor(model.to(compute.device))
        self._shown = ""

    @holding
    def candidates(
        self, frame: Frame, box: Corners | None, on: Sequence[Point], off: Sequence[Point]
    ) -> list[tuple[Mask, float]]:
        if self._shown != digest(frame):
            self._shown = ""  # A cancelled job leaves the predictor with no picture.
            self._predictor.set_image(frame)
            self._shown = digest(frame)
        points = (np.array([*on, *off]), np.array([1] * len(on) + [0] * len(off))) if on or off else (None, None)
        masks, scores, _ = self._predictor.predict(*points, box=np.array(box) if box else None)
        return list(zip(masks, scores.tolist(), strict=True))
