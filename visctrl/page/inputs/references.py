"""Marks on references, as settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from editors.base import Mask
from editors.errors import VisCtrlError
from editors.pixels.filters import grow, size_of
from multiview.pictures.geometry import Box
from multiview.running.run import Run
from multiview.running.store import digest
from multiview.settings import Hint
from multiview.subjects import taking
from scenes.media.outputs import atomic_output
from scenes.media.pictures import write_png
from scenes.media.stills import read_size
from visctrl.page.inputs.draft import Mark, hint_of


class Reference(NamedTuple):
    path: Path
    marks: tuple[Mark, ...]

    @property
    def hint(self) -> dict[str, Any]:
        return hint_of(self.marks, read_size(self.path)) if self.marks else {}


def what_to_take(references: Sequence[Reference], invert: bool, folder: Path, run: Run) -> dict[str, Any]:
    """Flags hold one point or box for every reference. What else is marked goes into masks, which `folder` keeps."""
    hints = [reference.hint for reference in references]
    if any(hint.keys() == {"exclude"} for hint in hints):
        raise VisCtrlError("Click what to take from the reference too, and not only what to exclude.")
    if all(hint.keys() == hints[0].keys() - {"exclude"} and len(hint.get("point", ())) < 2 for hint in hints):
        taken = {
            "reference_point": [hint["point"][0] for hint in hints if "point" in hint],
            "reference_box": [hint["box"] for hint in hints if "box" in hint],
        }
        return {name: given for name, given in taken.items() if given}
    paths = [folder / f"mask-{digest((str(each.path), each.marks, invert))[:12]}.png" for each in references]
    for reference, path in zip(references, paths, strict=True):
        if not path.exists():
            mask = _mask(reference, invert, run)
            with atomic_output(path, overwrite=True) as temporary:
                write_png(temporary, mask)
    return {"reference_mask": paths}


def _mask(reference: Reference, invert: bool, run: Run) -> Mask:
    picture, wanted = run.files.picture(reference.path)
    if hint := reference.hint:
        found = taking.pointed_out(picture, Hint(**hint), run)
        if isinstance(found, Box):
            box, found = found, np.zeros(picture.shape[:2], bool)
            found[box.slices] = True
        wanted = found if wanted is None else found & wanted
    if wanted is None:
        subject = taking.unaided(picture, run)
        # A swatch has no surroundings to give.
        return ~subject if invert and subject.all() else subject
    # With `invert` an edit takes what lies outside a mask, and a margin. What the user pointed at is to be taken.
    return ~grow(wanted, max(size_of(wanted)) / 100) if invert else wanted
