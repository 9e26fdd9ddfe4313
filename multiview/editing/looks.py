"""Reading what a subject should become: its references, their subjects, and its words."""

import math
from dataclasses import replace

import numpy as np
from PIL import ImageColor
from scipy import ndimage

from editors.base import Look, Mask, Picture, Reference
from editors.errors import VisCtrlError
from editors.light.illumination import illumination
from editors.pixels.filters import blur, grow, resize, scaled, size_of, unit
from multiview import models
from multiview.pictures.geometry import Box
from multiview.pictures.views import Frame
from multiview.running.run import Run
from multiview.settings import Hint, Subject
from multiview.settings.in_memory import Place
from multiview.subjects import taking
from multiview.subjects.scenery import is_backdrop
from multiview.subjects.selection import read_mask

_LARGEST_REFERENCE = 2048
"""The longer side of a reference's subject; no editor uses more."""
_FEWEST_PIXELS = 64


def load_look(subject: Subject, run: Run, shown: tuple[Frame, Mask] | None = None) -> Look:
    """`shown` is a view and the region to edit in it. If that is scenery, such as a sky, the references give theirs."""
    is_told = subject.reference_mask or subject.reference_point or subject.reference_box
    is_scenery = shown and subject.reference and not (is_told or subject.invert) and is_backdrop(shown[1])
    scenery = _scenery_direction(*shown, run) if shown and is_scenery else None
    references = [_load(number, subject, scenery, run) for number in range(len(subject.reference))]
    prompt = subject.prompt or ("" if subject.invert or subject.edit_prompt else subject.subject)
    return Look(
        references=tuple(references),
        strength=subject.strength,
        prompt=prompt,
        reference_prompt=subject.reference_prompt or ("" if subject.prompt else prompt),
        edit_prompt=subject.edit_prompt,
        edit_words=subject.edit_words,
        colour=np.array(ImageColor.getrgb(subject.colour), np.float32) / 255 if subject.colour else None,
        is_inverted=subject.invert,
    )


def reference_mask(picture: Picture, subject: Subject, run: Run) -> Mask:
    """A reference's subject, found automatically; the whole picture if it has none."""
    return taking.unaided(picture, run)


def cropped_reference(picture: Picture, mask: Mask) -> Reference:
    box = Box.around(mask)
    box = box.padded(max(box.size) // 16).clipped(size_of(mask))
    size = scaled(box.size, min(1, _LARGEST_REFERENCE / max(box.size)))
    crop, inside = (np.ascontiguousarray(resize(each[box.slices], size)) for each in (picture, mask))
    return Reference(crop, inside, illumination(picture))


def _load(number: int, subject: Subject, scenery: np.ndarray | None, run: Run) -> Reference:
    path, mask_path = subject.reference[number], subject.reference_mask[number] if subject.reference_mask else None
    picture, opaque = run.files.picture(path)
    if subject.reference_point or subject.reference_box:
        box = subject.reference_box[number] if subject.reference_box else None
        # The user pointed at what to take, so even `invert` takes it.
        return _pointed_out(
            picture, opaque, Hint(box=box, point=subject.reference_point[number : number + 1]), path, run
        )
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


def _pointed_out(picture: Picture, opaque: Mask | None, hint: Hint, path: Place, run: Run) -> Reference:
    if hint.box and math.prod(Box(*(round(edge) for edge in hint.box)).size) < _FEWEST_PIXELS:
        raise VisCtrlError(f"The box in {path} is too small to take anything from. Give a larger --reference-box.")
    visible, found = (
        np.ones(picture.shape[:2], bool) if opaque is None else opaque,
        taking.pointed_out(picture, hint, run),
    )
    if isinstance(found, Box):
        return replace(_checked(picture[found.slices], visible[found.slices], path), white=illumination(picture))
    return _checked(picture, found & visible, path)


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
    if np.count_nonzero(mask) < _FEWEST_PIXELS:
        raise VisCtrlError(f"{path} leaves nothing of the reference to use. Give a mask of it with --reference-mask.")
    return cropped_reference(picture, mask)
