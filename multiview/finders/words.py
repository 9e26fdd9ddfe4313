"""Finding a subject from words: a detector gives the box that SAM then fills."""

from pathlib import Path
from typing import Any

from PIL import Image

from editors.errors import VisCtrlError
from editors.networks.devices import Compute
from editors.networks.fetching import weights
from editors.networks.hub import pretrained
from editors.networks.models import Network, holding
from multiview.finders.detr import detr_pipeline
from multiview.finders.sam import Corners
from multiview.pictures.views import Frame

_LEAST_CONFIDENCE = {"open": 0.25, "closed": 0.5}


class Detector(Network):
    source = weights.DETECTOR
    # It runs once a job, and half precision would place a box only to a few pixels.
    always_float32 = True

    def __init__(self, folder: Path, compute: Compute) -> None:
        from transformers import AutoModelForZeroShotObjectDetection, pipeline

        super().__init__(compute)
        self._is_closed = weights.knows_fixed_classes(folder)
        if self._is_closed:
            self._pipeline = detr_pipeline(str(folder), compute.device)
        else:
            # Given a name, the pipeline would hide why a model fails, and try again in other ways.
            model = pretrained(AutoModelForZeroShotObjectDetection, folder, compute)
            parts = {"tokenizer": str(folder), "image_processor": str(folder)}
            self._pipeline = pipeline("zero-shot-object-detection", model=model, device=compute.device, **parts)

    @holding
    def matches(self, frame: Frame, words: str) -> list[dict[str, Any]]:
        """The `score` and `box` of each thing that may be what the words name."""
        picture, words = Image.fromarray(frame), words.strip().lower().rstrip(".")
        if not self._is_closed:
            # Grounding DINO reads a phrase up to its full stop.
            return self._pipeline(picture, candidate_labels=[f"{words}."], threshold=_LEAST_CONFIDENCE["open"])
        label = _class_named(words, self._pipeline.model.config)
        return [
            each for each in self._pipeline(picture, threshold=_LEAST_CONFIDENCE["closed"]) if each["label"] == label
        ]


def find_box(frame: Frame, words: str, detector: Detector) -> Corners | None:
    """The box of the most certain match, if there is one."""
    found = detector.matches(frame, words)
    if not found:
        return None
    box = max(found, key=lambda each: each["score"])["box"]
    return box["xmin"], box["ymin"], box["xmax"], box["ymax"]


def _class_named(words: str, config: Any) -> str:
    classes = sorted(set(config.id2label.values()) - {"N/A"})
    named = [name for name in classes if f" {name} " in f" {words} " or f" {name}s " in f" {words} "]
    if not named:
        raise VisCtrlError(f"The detector does not know '{words}'. Use --box, or one of: {', '.join(classes)}.")
    return max(named, key=len)
