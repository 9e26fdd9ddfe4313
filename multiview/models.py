"""The networks that a run needs. Each is imported and loaded when first asked for, and kept for later runs."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from editors.networks.models import Network
from multiview.running.run import Run

if TYPE_CHECKING:
    from editors.diffusion.backbone import Backbone
    from editors.instruction.model import Instructed
    from editors.networks.dino import Dino
    from multiview.finders.follower import Tracker
    from multiview.finders.sam import Segmenter
    from multiview.finders.words import Detector


def dino(run: Run, name: str | None = None) -> "Dino":
    with run.stage("load"):
        from editors.networks.dino import Dino

        return get(run, Dino, name or run.settings.tracking.features)


def segmenter(run: Run) -> "Segmenter":
    with run.stage("load"):
        from multiview.finders.sam import OriginalSegmenter, Sam2Segmenter

        if run.settings.sam:
            return get(run, OriginalSegmenter, str(run.settings.sam))
        return get(run, Sam2Segmenter, run.settings.tracking.model, run.settings.tracking.select_size)


def tracker(run: Run) -> "Tracker":
    with run.stage("load"):
        from multiview.finders.follower import Tracker

        return get(run, Tracker, run.settings.tracking.model, run.settings.tracking.size)


def detector(run: Run) -> "Detector":
    with run.stage("load"):
        from multiview.finders.words import Detector

        return get(run, Detector, run.settings.tracking.detector)


def backbone(run: Run) -> "Backbone":
    with run.stage("load"):
        from editors.diffusion.backbone import Backbone

        return get(run, Backbone, run.settings.model)


def instructed(run: Run) -> "Instructed":
    with run.stage("load"):
        from editors.instruction.model import Instructed

        return get(run, Instructed, run.settings.model, run.settings.klein.offload)


def get[N: Network](run: Run, kind: type[N], name: str, *options: Hashable) -> N:
    """Any network, on the run's device."""
    return run.models.get(kind, name, run.compute, *options, listener=run.listener)
