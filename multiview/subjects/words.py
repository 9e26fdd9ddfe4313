"""Finding a subject from words: a detector gives the box that SAM then fills."""

from functools import lru_cache
from typing import Any

import torch
from PIL import Image

from editors.errors import VisCtrlError
from editors.hub import loading
from multiview.subjects.sam import Corners
from multiview.views import Frame

_LEAST_CONFIDENCE = {"open": 0.25, "closed": 0.5}


@lru_cache(maxsize=1)
def load_detector(name: str, device: torch.device) -> Any:
    from transformers import AutoConfig, pipeline

    with loading(name, "--tracking.detector (facebook/detr-resnet-50 knows 80 common things), or use --box"):
        closed = AutoConfig.from_pretrained(name).model_type.endswith("detr")
        task = "object-detection" if closed else "zero-shot-object-detection"
        return pipeline(task, model=name, device=device, model_kwargs={"use_safetensors": True})


def find_box(frame: Frame, words: str, detector: Any) -> Corners | None:
    """The box of the most certain match, if there is one."""
    picture, words = Image.fromarray(frame), words.strip().lower().rstrip(".")
    if detector.task == "object-detection":
        label = _class_named(words, detector)
        found = [each for each in detector(picture, threshold=_LEAST_CONFIDENCE["closed"]) if each["label"] == label]
    else:
        # Grounding DINO reads a phrase up to its full stop.
        found = detector(picture, candidate_labels=[f"{words}."], threshold=_LEAST_CONFIDENCE["open"])
    if not found:
        return None
    box = max(found, key=lambda each: each["score"])["box"]
    return box["xmin"], box["ymin"], box["xmax"], box["ymax"]


def _class_named(words: str, detector: Any) -> str:
    classes = sorted(set(detector.model.config.id2label.values()) - {"N/A"})
    named = [name for name in classes if f" {name} " in f" {words} " or f" {name}s " in f" {words} "]
    if not named:
        raise VisCtrlError(f"The detector does not know '{words}'. Use --box, or one of: {', '.join(classes)}.")
    return max(named, key=len)
