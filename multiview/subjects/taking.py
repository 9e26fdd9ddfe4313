"""What to take from a reference photo: a material that fills it, or else a thing in it."""

from collections.abc import Callable

import numpy as np

from editors.base import Mask, Picture
from editors.material.probe import FITTING
from editors.pixels.filters import grow, overlap, resize, scaled, size_of
from multiview import models
from multiview.finders import filling
from multiview.finders.filling import Filling
from multiview.pictures.geometry import Box, pack_mask, unpack_mask, without_specks
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.settings import Hint
from multiview.subjects.materials import believed
from multiview.subjects.selection import from_prompt, prominent

_LONGEST_SIDE = 1536
_BOXED_THING = 0.3, 0.9
"""The share of a box that a thing in it covers."""
_LEVELS = 8
_FLAT = 4
"""In 8-bit levels: what JPEG does to one colour."""
_SURE_FITTING = 0.8
"""The probe has faint doubts about many a weave."""
_SAME_OUTLINE = 0.8
"""The least overlap at which SAM has drawn the region that the tokens gave."""


def unaided(picture: Picture, run: Run) -> Mask:
    """All of the picture if it is a swatch, or has no subject."""
    frame = _reduced(picture)

    def find() -> Mask:
        material = _filling(frame, run)
        is_backed = _has_blank_ground(frame)
        if material is None or is_backed or not material.cells.all():
            thing = prominent(frame, run)
            if material is None or material.yields_to(thing) or (is_backed and _is_unique(picture, thing)):
                return thing if thing.mean() > 0.002 else np.ones_like(thing)
        return _without_fittings(frame, _outlined(frame, material, run), run)

    return resize(_remembered(frame, "reference", find, run), size_of(picture))


def is_swatch(picture: Picture, run: Run) -> bool:
    """Whether one material is all that it shows."""
    frame = _reduced(picture)

    def find() -> Mask:
        material = _filling(frame, run)
        return np.full((1, 1), material is not None and material.cells.all())

    return bool(_remembered(frame, "swatch", find, run).all())


def pointed_out(picture: Picture, hint: Hint, run: Run) -> Mask | Box:
    """A thing's mask, or the rectangle that is a swatch. A point on a swatch means all of it, and not one check."""
    with run.stage("select"):
        mask = from_prompt(to_frame(picture), hint, run)
    box = Box(*(round(edge) for edge in hint.box or (0, 0, *size_of(picture))))
    least, most = _BOXED_THING if hint.box else (0, _BOXED_THING[1])
    if (least < mask[box.slices].mean() < most and _is_unique(picture, mask)) or not is_swatch(
        picture[box.slices], run
    ):
        return mask
    return box if hint.box else unaided(picture, run)


def _has_blank_ground(frame: Frame) -> bool:
    """Whether something lies on one flat colour, as a drawing or a product shot does. That is no material."""
    border = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    ground = np.median(border, axis=0).astype(np.int16)
    around, overall = ((np.abs(each - ground).max(-1) <= _FLAT).mean() for each in (border, frame))
    return bool(around > 0.9 and overall < 0.995)


def _is_unique(picture: Picture, mask: Mask) -> bool:
    """Whether most that has this region's colours is in it. Tokens alone take flat drawings for one material."""
    frame = _reduced(picture)
    colours = (frame // (256 // _LEVELS)).astype(np.int32) @ (_LEVELS**2, _LEVELS, 1)
    own = colours[resize(mask, size_of(frame))]
    inside, everywhere = (np.bincount(each.ravel(), minlength=_LEVELS**3) for each in (own, colours))
    return bool(own.size and (inside[own] / everywhere[own]).mean() > 0.5)


def _reduced(picture: Picture) -> Frame:
    size = size_of(picture)
    return to_frame(resize(picture, scaled(size, min(1, _LONGEST_SIDE / max(size)))))


def _remembered(frame: Frame, question: str, find: Callable[[], Mask], run: Run) -> Mask:
    with run.stage("select"):
        shelf = run.store.shelf("select", frame, question, stage_key("select", run))
        return unpack_mask(shelf.fetch("mask", lambda: pack_mask(find())))


def _filling(frame: Frame, run: Run) -> Filling | None:
    return Filling.of(models.dino(run).tokens(frame * np.float32(1 / 255), filling.TOKENS))


def _outlined(frame: Frame, material: Filling, run: Run) -> Mask:
    from multiview.finders.prominent import spread_points

    rough = resize(material.cells, size_of(frame))
    if rough.all():
        return rough
    drafts = models.segmenter(run).candidates(frame, None, spread_points(rough), ())
    drawn = max((mask for mask, _ in drafts), key=lambda mask: overlap(mask, rough))
    is_good = overlap(drawn, rough) > _SAME_OUTLINE and drawn[~rough].mean() < 0.5
    return without_specks(drawn) if is_good else rough


def _without_fittings(frame: Frame, mask: Mask, run: Run) -> Mask:
    """A swatch is repeated whole, and a clasp must not be. What has an outline loses its fittings as it is sampled."""
    if not mask.all():
        return mask
    belief = believed(frame * np.float32(1 / 255), frame, run)[..., FITTING]
    fittings = resize(grow(belief > _SURE_FITTING, 1.5), size_of(frame))
    return ~fittings if fittings.mean() < 0.5 else mask
