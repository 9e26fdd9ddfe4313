"""The patch editor: match parts, cover the subject with the references' patches, and light them like the scene."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from editors.base import EditRequest, EditResult, Look, Mask, Matte, Picture
from editors.filters import fill, grow, luminance, masked_blur
from editors.patch.atlas import Atlas, pinned
from editors.patch.eyes import lost_eyes
from editors.patch.features import Dino
from editors.patch.finishing import exposure, in_focus_of, joined, lit, relief_amount
from editors.patch.fittings import find_fittings, outlined
from editors.patch.light import shading
from editors.patch.matching import Matching, match_parts
from editors.patch.palette import Swatch, make_swatches
from editors.patch.panorama import backdrop
from editors.patch.parts import Described
from editors.patch.settings import PatchSettings
from editors.patch.synthesis import Brief, synthesise

_PIXELS_A_TOKEN = 120
_FEWEST_TOKENS = 256
_PINNING = 12.0
"""How firmly a congruent reference is held in its place, against guides whose variance is about 1."""


class PatchEditor:
    unet_evaluations = 0

    def __init__(self, dino: Dino, look: Look, settings: PatchSettings) -> None:
        self._dino, self._look, self._settings = dino, look, settings

    def seconds_per_view(self, warm: bool = False) -> float:
        return 1.0

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        return [EditResult(self._edit(request)) for request in requests]

    @cached_property
    def _swatches(self) -> list[Swatch]:
        return make_swatches(self._look.references, self._dino, self._settings.tokens)

    def _edit(self, request: EditRequest) -> Picture:
        source, mask, settings, strength = request.source, request.mask, self._settings, self._look.strength
        start = source if request.start is None else request.start
        settled = np.zeros_like(mask) if request.settled is None else request.settled
        if strength == 0 or not (mask & ~settled).any():
            return np.where(settled[..., None], start, source)
        count = min(max(mask.size // _PIXELS_A_TOKEN, _FEWEST_TOKENS), settings.tokens)
        subject = Described.of(source, mask, self._dino, count)
        weights = np.repeat(request.weights or [1.0] * len(self._look.references), 2).tolist()
        matching = match_parts(subject, self._swatches, weights)
        in_one_piece = matching.congruence >= 0.5
        fittings = find_fittings(subject, matching) & (settings.keep_fittings and not in_one_piece)

        broad, relief = _light_on(subject, matching)
        gain = exposure(source, matching.swatches) * np.exp(np.float32(settings.shading) * broad)
        full_start = np.clip(source + (start - source) / np.float32(strength), 0, 1)
        paint = self._paint(subject, matching, fittings, full_start / gain[..., None], settled, request.seed)
        amount = relief_amount(paint * gain[..., None], relief, mask & ~settled, matching.swatches)
        picture = in_focus_of(source, lit(paint, gain * np.exp(np.float32(settings.shading * amount) * relief)), mask)
        picture = joined(picture, full_start, settled, mask)

        kept = outlined(fittings, subject)
        if not in_one_piece:
            kept = np.maximum(kept, lost_eyes(subject, matching.kinship, picture))
        return np.where(settled[..., None], start, source + (strength * (1 - kept))[..., None] * (picture - source))

    def _paint(
        self, subject: Described, matching: Matching, fittings: Mask, start: Picture, settled: Mask, seed: int
    ) -> Picture:
        zooms = [zoom * self._settings.scale for zoom in matching.zooms]
        if matching.congruence >= 0.5 and (scenery := matching.swatches[0]).is_scenery:
            return backdrop(scenery.paint[scenery.described.box], zooms[0], subject.mask, start, settled)
        pinning = _PINNING * matching.congruence
        atlas = Atlas(matching.swatches, zooms, pinning)
        guides = pinned(subject, matching.matched(lambda each: each.guides), pinning)
        # What lies under a fitting is made of the coat around it, so that no second wheel peeps out.
        if fittings.any() and (coat := subject.inside & ~grow(fittings, 1)).any():
            guides = fill(guides, coat)
        guess = subject.spread(atlas.token_places()[matching.shares.argmax(1)] - subject.places)
        return synthesise(Brief(subject.mask, luminance(subject.picture), guides, guess, start, settled), atlas, seed)


def _light_on(subject: Described, matching: Matching) -> tuple[Matte, Matte]:
    """The logarithms of the broad light and of the relief."""
    light, fine = shading(subject.picture, subject.mask)
    broad = masked_blur(light, subject.mask, subject.extent / 25)
    # A can's print or a sky's clouds can't be told from light, and a piece laid on whole brings its own.
    trust = np.float32(1 - 0.9 * matching.congruence)
    return np.float32(0.9) * trust * broad, trust * (light - broad + fine)
