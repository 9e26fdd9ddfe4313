"""What an evaluation found, as a table and as JSON."""

from dataclasses import dataclass
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

METRICS = {
    "clip_i_reference": ("CLIP-I, reference", "higher"),
    "clip_i_source": ("CLIP-I, source", "higher"),
    "clip_score": ("CLIP score", "higher"),
    "clip_directional": ("CLIP directional similarity", "higher"),
    "lpips": ("LPIPS", "lower"),
    "background_lpips": ("Background LPIPS", "lower"),
    "ssim": ("SSIM", "higher"),
    "dino_likeness": ("DINO likeness", "higher"),
    "dino_likeness_source": ("DINO likeness of the source", ""),
    "warp_error": ("Warp error", "lower"),
    "warp_error_source": ("Warp error of the source", ""),
}
"""Each metric's title, and which way is better. Those without a way are baselines for the one above."""


@dataclass(frozen=True)
class Evaluation:
    """Every metric is in either `metrics` or `unavailable`."""

    views: int
    metrics: dict[str, float]
    """Means over the views."""
    unavailable: dict[str, str]
    """Why each of the others is missing."""

    def as_json(self) -> dict[str, Any]:
        metrics = {name: round(value, 5) for name, value in self.metrics.items()}
        return {"views": self.views, "metrics": metrics, "unavailable": self.unavailable}

    def table(self) -> Table:
        table = Table("Metric", "Better", "Value", box=box.SIMPLE_HEAD, caption=f"Views: {self.views}")
        for name, (title, better) in METRICS.items():
            value = f"{self.metrics[name]:.4f}" if name in self.metrics else f"unavailable: {self.unavailable[name]}"
            table.add_row(title, better, Text(value))
        return table
