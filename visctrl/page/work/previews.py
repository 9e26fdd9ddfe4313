"""A preview of the view that the subject was marked in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from editors.pixels.filters import resize
from multiview import pipeline
from multiview.pictures.layers import composite
from multiview.pictures.views import Frame, SequenceViews, Views
from multiview.running.run import Progress
from multiview.settings import Settings
from visctrl.jobs.options import Report
from visctrl.page.inputs.marking import Marked
from visctrl.page.showing.pictures import SHOWN_PIXELS, shown_size
from visctrl.page.work.bench import Bench


@dataclass(frozen=True)
class Preview:
    before: Frame
    after: Frame
    report: Report
    note: str

    @classmethod
    def of(cls, marked: Marked, settings: Settings, is_live: bool, bench: Bench, progress: Progress) -> "Preview":
        """One that `is_live` follows a dial, so a large view is reduced for it."""
        source, anchor = marked.choice.source, marked.choice.anchor
        views, advice = source.views, "If you like it, press Run."
        if is_live and max(views.size(anchor)) > SHOWN_PIXELS:
            views, settings = _reduced(marked, settings)
            advice = "It is reduced, to keep up with the dials. Press Preview for the full size, or Run."
        elif marked.subject is not None and marked.words:
            # The detector need not find it again.
            settings = _with(settings, mask=marked.subject, point=(), exclude=())
        run = bench.run(settings, progress)
        index, edit = pipeline.preview(views, run)
        frame, what = views.frame(index), "the photo" if source.kind == "image" else f"{source.unit} {anchor}"
        return cls(frame, composite(frame, edit.layer), run.report(1), f"A preview of {what}. {advice}")


def _reduced(marked: Marked, settings: Settings) -> tuple[Views, Settings]:
    """The marked view alone, and all that is given in its pixels, at a smaller size."""
    views, anchor, subject = marked.choice.source.views, marked.choice.anchor, settings.all_subjects()[0]
    size = shown_size(whole := views.size(anchor), 1, SHOWN_PIXELS)
    scale = size[0] / whole[0]
    mask, kept = (None if each is None else resize(each, size) for each in (marked.subject, marked.kept))
    unclicked = {"at": 0, "box": None, "point": (), "exclude": (), "corrections": (), "keep": ()}
    return SequenceViews([resize(views.frame(anchor), size)]), _with(
        settings,
        **unclicked,
        mask=mask,
        keep_mask=kept,
        corners=subject.corners and np.multiply(subject.corners, scale).tolist(),
        grow=round(subject.grow * scale),
        feather=subject.feather * scale,
    )


def _with(settings: Settings, **changes: Any) -> Settings:
    """For its one subject, even if that is listed in a file."""
    return settings.replace(**dict(settings.all_subjects()[0]) | changes, subjects=())
