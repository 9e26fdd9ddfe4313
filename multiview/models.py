"""The networks that a run needs. Each is imported and loaded when first asked for, and kept for later runs."""

from typing import TYPE_CHECKING, Any

from multiview.run import Run

if TYPE_CHECKING:
    from editors.patch.features import Dino
    from multiview.subjects.sam import Segmenter


def selection_key(run: Run) -> tuple[Any, ...]:
    """The settings on which a selected or tracked mask depends."""
    settings = run.settings
    return settings.tracking, settings.sam, run.compute_key


def dino(run: Run) -> "Dino":
    with run.stage("load"):
        from editors.patch.features import load_dino

        return load_dino(run.settings.tracking.features, run.compute)


def segmenter(run: Run) -> "Segmenter":
    with run.stage("load"):
        from multiview.subjects.sam import load_segmenter

        tracking = run.settings.tracking
        return load_segmenter(tracking.model, tracking.select_size, run.settings.sam, run.compute)


def tracker(run: Run) -> Any:
    with run.stage("load"):
        from multiview.subjects.follower import load_tracker

        return load_tracker(run.settings.tracking.model, run.settings.tracking.size, run.compute)


def detector(run: Run) -> Any:
    with run.stage("load"):
        from multiview.subjects.words import load_detector

        return load_detector(run.settings.tracking.detector, run.compute.device)
