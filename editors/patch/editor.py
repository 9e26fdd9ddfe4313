"""The patch editor: match parts, cover the subject with the references' patches, and light them like the scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from editors.base import EditRequest, EditResult, Look, Mask, Picture, Tones
from editors.networks.dino import Dino
from editors.patch.anatomy.eyes import find_organs
from editors.patch.anatomy.faces import find_face
from editors.patch.anatomy.fittings import find_fittings
from editors.patch.anatomy.heads import EYE, MOUTH
from editors.patch.anatomy.respray import is_plain, tones_between
from editors.patch.atlas import Atlas
from editors.patch.finishing import exposure, in_focus_of, joined, lit, relief_amount
from editors.patch.light import core, shading
from editors.patch.matching import match_parts
from editors.patch.palette import Swatch, make_swatches
from editors.patch.parts import Described
from editors.patch.pieces.panorama import backdrop
from editors.patch.pieces.wrapping import Cylinder, wrapped
from editors.patch.settings import PatchSettings
from editors.patch.synthesis import Brief, synthesise
from editors.pixels.filters import luminance, masked_blur, size_of, toned

_PIXELS_A_TOKEN = 120
_FEWEST_TOKENS = 256
_LIGHT_ON_A_PIECE = 0.1
"""A can's print or a sky's clouds can't be told from light, and a piece laid on whole brings its own."""


@dataclass(frozen=True)
class _Job:
    source: Picture
    mask: Mask
    start: Picture
    """As it would be at full strength."""
    settled: Mask
    worn: Mask


class PatchEditor:
    unet_evaluations = 0

    def __init__(self, dino: Dino, look: Look, settings: PatchSettings) -> None:
        self._dino, self._look, self._settings = dino, look, settings

    def seconds_per_view(self, warm: bool = False) -> float:
        return 1.0

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        return [self._edit(request) for request in requests]

    @cached_property
    def _swatches(self) -> list[Swatch]:
        return make_swatches(self._look.references, self._dino, self._settings)

    def _edit(self, request: EditRequest) -> EditResult:
        source, mask, strength = request.source, request.mask, self._look.strength
        start = source if request.start is None else request.start
        settled = np.zeros_like(mask) if request.settled is None else request.settled
        if strength == 0 or not (mask & ~settled).any():
            return EditResult(np.where(settled[..., None], start, source))
        full_start = np.clip(source + (start - source) / np.float32(strength), 0, 1)
        job = _Job(source, mask, full_start, settled, np.zeros_like(mask) if request.worn is None else request.worn)
        # A piece laid on whole is continued, and never redrawn.
        held = replace(job, settled=settled | job.worn)
        result = self._as_scenery(held) or self._as_label(held) or self._from_parts(job, request)
        picture = source + np.float32(strength) * (result.picture - source)
        return replace(result, picture=np.where(settled[..., None], start, picture))

    # A piece laid on whole must come from the same reference in every view, so these two ignore a view's weights.

    def _as_scenery(self, job: _Job) -> EditResult | None:
        scenery = next((each for each in self._swatches if each.is_scenery), None)
        if scenery is None or not job.mask.any(0).all():
            return None
        whole = scenery.paint[scenery.described.box]
        lay = partial(backdrop, whole, self._settings.scale, job.mask, settled=job.settled)
        return EditResult(self._finished(job, lay, [scenery], _LIGHT_ON_A_PIECE))

    def _as_label(self, job: _Job) -> EditResult | None:
        body = Cylinder.of(job.mask)
        upright = [each for each in self._swatches if not each.mirrored]
        labels = [(each.cylinder, each) for each in upright if body and each.cylinder and body.fits(each.cylinder)]
        if body is None or not labels:
            return None
        lay = partial(wrapped, body, [(shape, each.paint) for shape, each in labels], settled=job.settled)
        side = job.mask & ~body.lid(size_of(job.mask))
        return EditResult(self._finished(job, lay, [labels[0][1]], _LIGHT_ON_A_PIECE), side)

    def _from_parts(self, job: _Job, request: EditRequest) -> EditResult:
        count = min(max(job.mask.size // _PIXELS_A_TOKEN, _FEWEST_TOKENS), self._settings.tokens)
        subject, dino = Described.of(job.source, job.mask, self._dino, count), self._dino
        if not self._settings.keep_parts:
            return EditResult(self._patched(job, request, subject))
        if (fittings := find_fittings(subject, dino)) is not None:
            panels = subject.without(fittings > 0.5)
            tones = self._respray(panels)
            picture = self._patched(job, request, panels, is_glossy=True) if tones is None else toned(job.source, tones)
            return EditResult(picture, spared=fittings, tones=tones)
        if face := find_face(subject, dino):
            picture = face.dressed(job.source, self._patched(job, request, subject), self._skin)
            return EditResult(picture, spared=face.features)
        # The reference's nose suits its coat better than the subject's own, but does not survive being carried.
        organs = find_organs(subject, (EYE,) if request.start is None and self._has_nose else (EYE, MOUTH), dino)
        return EditResult(self._patched(job, request, subject), spared=organs)

    def _patched(self, job: _Job, request: EditRequest, subject: Described, is_glossy: bool = False) -> Picture:
        """All of the job's mask is covered. What `subject` leaves out of it is made of the parts around."""
        weights = np.repeat(request.weights or [1.0] * len(self._look.references), 2).tolist()
        matching = match_parts(subject, self._swatches, weights)
        atlas = Atlas(matching.swatches, [zoom * self._settings.scale for zoom in matching.zooms])
        guides = subject.spread(matching.matched(lambda each: each.guides))
        guess = subject.spread(atlas.token_places()[matching.shares.argmax(1)] - subject.places)

        def lay(start: Picture) -> Picture:
            brief = Brief(job.mask, luminance(job.source), guides, guess, start, job.settled, job.worn)
            return synthesise(brief, atlas, request.seed)

        return self._finished(job, lay, matching.swatches, 1.0, is_glossy)

    @cached_property
    def _skin(self) -> np.ndarray | None:
        skins = [face.skin for each in self._swatches[::2] if (face := find_face(each.described, self._dino))]
        return np.mean(skins, axis=0) if skins else None

    @cached_property
    def _has_nose(self) -> bool:
        return any(find_organs(each.described, (MOUTH,), self._dino) is not None for each in self._swatches[::2])

    def _respray(self, panels: Described) -> Tones | None:
        old = panels.picture[core(panels.mask, 2)]
        new = np.vstack([each.described.picture[each.mask] for each in self._swatches[::2]])
        if not (all(each.is_vehicle for each in self._swatches) and is_plain(old) and is_plain(new)):
            return None
        return tones_between(old, np.minimum(new * exposure(panels.picture, self._swatches), 1))

    def _finished(
        self,
        job: _Job,
        lay: Callable[[Picture], Picture],
        swatches: Sequence[Swatch],
        trust: float,
        is_glossy: bool = False,
    ) -> Picture:
        """New paint in the scene's light. `lay` makes the paint from a start picture that has that light taken off."""
        light, fine = shading(job.source, job.mask)
        broad = masked_blur(light, job.mask, np.sqrt(np.count_nonzero(job.mask)) / 25)
        relief, amount = np.float32(trust) * (light - broad + fine), self._settings.shading
        gain = exposure(job.source, swatches) * np.exp(np.float32(0.9 * trust * amount) * broad)
        paint = lay(job.start / gain[..., None])
        # Bodywork is known by its seams and reflections, however plain the new paint is.
        amount *= (
            1.2 if is_glossy else relief_amount(paint * gain[..., None], relief, job.mask & ~job.settled, swatches)
        )
        picture = in_focus_of(job.source, lit(paint, gain * np.exp(np.float32(amount) * relief)), job.mask)
        return np.where(job.settled[..., None], job.start, joined(picture, job.start, job.settled, job.mask))
