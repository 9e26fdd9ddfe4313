"""Reading what a subject should become: its references, their subjects, and its words."""

import numpy as np
from scipy import ndimage

from editors.base import Look, Mask, Picture, Reference
from editors.errors import VisCtrlError
from editors.pixels.filters import blur, grow, resize, scaled, size_of, unit
from multiview import models
from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.settings.in_memory import Place
from multiview.subjects.scenery import is_backdrop
from multiview.subjects.selection import prominent, read_mask

_LARGEST_REFERENCE = 2048
"""The longer side of a reference's subject; no editor uses more."""


def load_look(subject: Subject, run: Run, shown: tuple[Frame, Mask] | None = None) -> Look:
    """`shown` is a view and the region to edit in it. If that is scenery, such as a sky, the references give theirs."""
    is_scenery = (
        shown and subject.reference and not (subject.reference_mask or subject.invert) and is_backdrop(shown[1])
    )
    scenery = _scenery_direction(*shown, run) if shown and is_scenery else None
    masks = subject.reference_mask or (None,) * len(subject.reference)
    references = [_load(path, mask, subject, scenery, run) for path, mask in zip(subject.reference, masks, strict=True)]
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


def cropped_reference(picture: Picture, mask: Mask) -> Reference:
    box = Box.around(mask)
    box = box.padded(max(box.size) // 16).clipped(size_of(mask))
    size = scaled(box.size, min(1, _LARGEST_REFERENCE / max(box.size)))
    return Reference(*(np.ascontiguousarray(resize(each[box.slices], size)) for each in (picture, mask)))


def _load(path: Place, mask_path: Place | None, subject: Subject, scenery: np.ndarray | None, run: Run) -> Reference:
    picture, opaque = run.files.picture(path)
    if mask_path:
        mask = read_mask(mask_path, size_of(picture), run)
    elif opaque is not None:
        # What is transparent has no colours to give, so even `invert` takes the rest.
        return _checked(picture, opaque, path)
    elif scenery is not None:
        mask = _like_scenery(picture, scenery, run)
    else:
        mask = reference_mask(picture, subject, run)
        if subject.invert and (mask.mean() > 0.9 or is_backdrop(mask)):
            return _checked(picture, np.ones_like(mask), path)
    if subject.invert:
        mask = ~grow(mask, max(mask.shape) / 100)
    return _checked(picture, mask, mask_path or path)


def _scenery_direction(frame: Frame, region: Mask, run: Run) -> np.ndarray:
    """The direction in which the region's tokens differ from the rest of its view."""
    tokens = models.dino(run).tokens(
        resize(frame, scaled(size_of(frame), min(1, 512 / max(frame.shape)))) * np.float32(1 / 255), 576
    )
    cover = resize(region.astype(np.float32), size_of(tokens))
    inside, outside = (unit(np.einsum("yx,yxc->c", weights, tokens)) for weights in (cover, 1 - cover))
    return inside - outside


def _like_scenery(picture: Picture, direction: np.ndarray, run: Run) -> Mask:
    """The band of the reference that is the same kind of scenery, such as its sky without its lake."""
    alike = blur(models.dino(run).tokens(picture, 576) @ direction, 1.0)
    rows = np.quantile(alike, 0.25, axis=1)
    bands, _ = ndimage.label(rows >= min(0.25 * rows.max(), rows.max()))
    band = bands == bands[rows.argmax()]
    if not 0.2 < band.mean() < 0.85:
        band[:] = True
    return resize(np.tile(band[:, None], alike.shape[1]), size_of(picture))


def _checked(picture: Picture, mask: Mask, path: Place) -> Reference:
    if np.count_nonzero(mask) < 64:
        raise VisCtrlError(f"{path} leaves nothing of the reference to use. Give a mask of it with --reference-mask.")
    return cropped_reference(picture, mask)
