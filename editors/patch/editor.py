"""The patch editor: match parts, cover the subject with the references' patches, and light them like the scene."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from editors.base import EditRequest, EditResult, Look, Matte
from editors.filters import blur, fill, grow, luminance, masked_blur, ramp, resize, scaled, size_of, snap_to_edges
from editors.patch.atlas import Atlas, pinned
from editors.patch.eyes import lost_eyes
from editors.patch.features import Dino
from editors.patch.finishing import busyness, in_focus_of, lit, relief_amount
from editors.patch.fittings import find_fittings, outlined
from editors.patch.light import shading, white_level
from editors.patch.matching import Matching, match_parts
from editors.patch.palette import Swatch, make_swatches
from editors.patch.parts import Described
from editors.patch.settings import PatchSettings
from editors.patch.synthesis import Brief, synthesise

T = dict(shade=0.9, split=25, expo=0.7, pin=12)
DEBUG = {}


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
        return make_swatches(self._look.references, self._dino, self._settings.tokens)

    def _edit(self, request: EditRequest) -> EditResult:
        source, mask, settings = request.source, request.mask, self._settings
        if not mask.any() or self._look.strength == 0:
            return EditResult(source)
        subject = Described.of(source, mask, self._dino, min(max(mask.size // 120, 256), settings.tokens))
        weights = np.repeat(request.weights or [1.0] * len(self._look.references), 2).tolist()
        matching = match_parts(subject, self._swatches, weights)
        fittings = find_fittings(subject, matching) & (settings.keep_fittings and matching.congruence < 0.5)
        kept = outlined(fittings, subject)

        light, fine = shading(source, mask)
        broad = masked_blur(light, mask, subject.extent / T["split"])
        exposure = np.clip(white_level(source) / max(0.1, np.mean([each.white for each in matching.swatches])), 0.5, 2.2)
        gain = np.float32(exposure ** T["expo"]) * np.exp(np.float32(settings.shading * T["shade"]) * broad)
        start = None
        if request.start is not None:
            start = np.clip(source + (request.start - source) / self._look.strength, 0, 1) / gain[..., None]

        # Beside settled pixels, patches must be free to continue them.
        pinning = T["pin"] * matching.congruence * (1 if request.settled is None else 0.15)
        atlas = Atlas(matching.swatches, [zoom * settings.scale for zoom in matching.zooms], pinning)
        guides = pinned(subject, matching.matched(lambda each: each.guides), pinning)
        guess = subject.spread(atlas.token_places()[matching.shares.argmax(1)] - subject.places)
        # What lies under a kept part is made of the coat around it, so that no second wheel peeps out.
        coat = subject.inside & ~grow(fittings, 1)
        if coat.any():
            guides = fill(guides, coat)
        paint = synthesise(Brief(mask, luminance(source), guides, guess, start, request.settled), atlas, request.seed)

        # The subject's own print or clouds can't be told from relief, and a piece laid on whole needs none.
        relief = (light - broad + fine) * np.float32(1 - 0.8 * matching.congruence)
        wanted = float(np.mean([busyness(each.described.picture, each.mask) for each in matching.swatches]))
        amount = relief_amount(paint * gain[..., None], relief, self._new(request), wanted)
        picture = in_focus_of(source, lit(paint, gain * np.exp(np.float32(settings.shading * amount) * relief)), mask)
        if matching.congruence < 0.5:
            kept = np.maximum(kept, lost_eyes(subject, picture))
        picture = source + (self._look.strength * (1 - kept))[..., None] * (picture - source)
        if request.start is not None and request.settled is not None:
            picture = np.where(request.settled[..., None], request.start, picture)
        DEBUG.update(paint=paint, light=np.exp(light + fine) * 0.5, kept=kept, cong=matching.congruence,amount=amount, exposure=exposure)
        return EditResult(np.clip(picture, 0, 1))

    def _new(self, request):
        if request.settled is None or not (request.mask & ~request.settled).any():
            return request.mask
        return request.mask & ~request.settled
