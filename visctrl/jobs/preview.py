"""The sheet that `--preview` writes."""

from collections.abc import Sequence

import numpy as np

from editors.base import Look, Mask, Reference
from editors.pixels.filters import opened, resize, shrink
from editors.pixels.sheets import KEPT_TINT, sheet, tinted
from multiview.pictures.layers import ViewEdit, composite, to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Run
from visctrl.jobs.options import describe_transfers

_COLUMNS = 3
_MOST_REFERENCES = 12
"""Each takes a tile as large as the view."""
_RIM = 2
"""In pixels. Matting moves every outline a little, which is not a kept part."""


def preview_sheet(frame: Frame, edit: ViewEdit, run: Run) -> Frame:
    """The source, its mask and the result, under the part of each reference that is used."""
    kept = kept_of(edit, min(subject.strength for subject in run.settings.all_subjects()))
    marked = tinted(tinted(frame, edit.mask & ~kept), kept, KEPT_TINT)
    result = " ".join(["result.", describe_transfers(run.report(1)["transfer"])]).strip(". ")
    first = [("source", frame), ("mask; green is kept" if kept.any() else "mask", marked)]
    used = _references([look for look, _ in run.looks])
    rows = [used[start : start + _COLUMNS] for start in range(0, len(used), _COLUMNS)]
    return sheet([*rows, [*first, (result, composite(frame, edit.layer))]], shaped_like=frame)


def kept_of(edit: ViewEdit, opacity: float) -> Mask:
    """What is selected and yet left as it is. `opacity` is the least that any subject's layer has."""
    kept = edit.mask & (opacity > 0)
    if layer := edit.layer:
        kept[layer.box.slices] &= resize(layer.alpha < opacity / 2, layer.box.size)
    return kept & (opened(kept, _RIM, margin=1) | shrink(edit.mask, 2 * _RIM))


def _references(looks: Sequence[Look]) -> list[tuple[str, Frame]]:
    return [
        (f"used of reference {number}" + f", subject {subject}" * (len(looks) > 1), _used(reference))
        for subject, look in enumerate(looks, 1)
        for number, reference in enumerate(look.references, 1)
    ][:_MOST_REFERENCES]


def _used(reference: Reference) -> Frame:
    """The rest is dimmed, since a tint would hide the colours that are taken."""
    mask = reference.sample.mask if reference.sample else reference.mask
    return to_frame(np.where(mask[..., None], reference.picture, 0.1 + 0.15 * reference.picture))
