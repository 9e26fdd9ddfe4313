"""Reading what a subject should become: its references, their subjects, and its words."""

from pathlib import Path

import numpy as np

from editors.base import Look, Mask, Picture, Reference
from editors.errors import VisCtrlError
from editors.filters import grow, resize, scaled, size_of
from multiview.geometry import Box
from multiview.layers import to_frame
from multiview.run import Run
from multiview.selection import prominent, read_mask
from multiview.settings import Subject

_LARGEST_REFERENCE = 2048
"""The longer side of a reference's subject; no editor uses more."""


def load_look(subject: Subject, run: Run, backdrop: bool = False) -> Look:
    """With `backdrop`, the region to edit is scenery such as a sky, and so is what the references should give."""
    masks = subject.reference_mask or (None,) * len(subject.reference)
    references = [
        _load(path, mask, subject, backdrop, run) for path, mask in zip(subject.reference, masks, strict=True)
    ]
    prompt = subject.prompt or ("" if subject.invert or subject.edit_prompt else subject.subject)
    return Look(
        references=tuple(references),
        strength=subject.strength,
        prompt=prompt,
        reference_prompt=subject.reference_prompt or ("" if subject.prompt else prompt),
        edit_prompt=subject.edit_prompt,
        edit_words=subject.edit_words,
    )


def reference_mask(picture: Picture, subject: Subject, run: Run) -> Mask:
    """A reference's subject, found automatically; the whole picture if it has none."""
    size = size_of(picture)
    with run.stage("select"):
        mask = resize(prominent(to_frame(resize(picture, scaled(size, min(1, 1536 / max(size))))), run), size)
    return mask if mask.mean() > 0.002 else np.ones_like(mask)


def is_backdrop(mask: Mask) -> bool:
    """Whether a region is scenery: it runs along most of one side of the picture and reaches the two beside it."""
    band = max(1, min(mask.shape) // 50)
    top, bottom, left, right = (
        float(edge.mean())
        for edge in (mask[:band].any(0), mask[-band:].any(0), mask[:, :band].any(1), mask[:, -band:].any(1))
    )
    return (max(top, bottom) > 0.8 and min(left, right) > 0.1) or (max(left, right) > 0.9 and min(top, bottom) > 0.3)


def cropped_reference(picture: Picture, mask: Mask) -> Reference:
    box = Box.around(mask)
    box = box.padded(max(box.size) // 16).clipped(size_of(mask))
    size = scaled(box.size, min(1, _LARGEST_REFERENCE / max(box.size)))
    return Reference(*(np.ascontiguousarray(resize(each[box.slices], size)) for each in (picture, mask)))


def _load(path: Path, mask_path: Path | None, subject: Subject, backdrop: bool, run: Run) -> Reference:
    picture, opaque = run.files.picture(path)
    if mask_path:
        mask = read_mask(mask_path, size_of(picture), run)
    elif opaque is not None:
        # What is transparent has no colours to give, so even `invert` takes the rest.
        return _checked(picture, opaque, path)
    elif backdrop or subject.invert:
        return _checked(picture, _surroundings(reference_mask(picture, subject, run)), path)
    else:
        mask = reference_mask(picture, subject, run)
    return _checked(picture, ~mask if subject.invert else mask, mask_path or path)


def _surroundings(prominent_part: Mask) -> Mask:
    """A picture of scenery has no subject to leave out: what stands out in it is more scenery."""
    if is_backdrop(prominent_part) or prominent_part.mean() > 0.9:
        return np.ones_like(prominent_part)
    return ~grow(prominent_part, max(prominent_part.shape) / 100)


def _checked(picture: Picture, mask: Mask, path: Path) -> Reference:
    if np.count_nonzero(mask) < 64:
        raise VisCtrlError(f"{path} leaves nothing of the reference to use. Give a mask of it with --reference-mask.")
    return cropped_reference(picture, mask)
