"""The papers' metrics for an edited photo, clip or folder of renders."""

from visctrl.evaluation.result import Evaluation
from visctrl.evaluation.scoring import evaluate

__all__ = ["Evaluation", "evaluate"]
