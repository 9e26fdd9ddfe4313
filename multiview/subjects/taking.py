"""What to take from a reference photo: a material that fills it, or else a thing in it."""

from collections.abc import Callable

import numpy as np

from editors.base import Mask, Picture
from editors.material.probe import FITTING
from editors.pixels.filters import grow, overlap, resize, scaled, size_of
from multiview import models
from multiview.finders import filling
from multiview.finders.filling import Filling
from multiview.pictures.geometry import pack_mask, unpack_mask, without_specks
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.settings import Hint
from multiview.subjects.selection import from_prompt, prominent
from multiview.surfaces.beliefs import believed

_LONGEST_SIDE = 1536
_SURE_FITTING = 0.8
"""The probe has faint doubts about many a weave."""
_SAME_OUTLINE = 0.8
"""The least overlap at which SAM has drawn the region that the tokens gave."""


def unaided(picture: Picture, run: Run) -> Mask:
    """All of the picture if it is a swatch, or has no subject."""
    frame = _reduced(picture)

    def find() -> Mask:
        material = _filling(frame, run)
        if material is None or not material.cells.all():
            thing = prominent(frame, run)
            if material is None or material.yields_to(thing):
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


def pointed_out(picture: Picture, hint: Hint, run: Run) -> Mask:
    """A point on a swatch means the swatch, and not one of its checks."""
    if not hint.box and is_swatch(picture, run):
        return unaided(picture, run)
    with run.stage("select"):
        return from_prompt(to_frame(picture), hint, run)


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
