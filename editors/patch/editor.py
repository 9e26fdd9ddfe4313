"""The patch editor."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from editors.base import EditRequest, EditResult, Look, Mask, Picture
from editors.filters import blur, fill, luminance, masked_blur, ramp, resize, size_of, snap_to_edges, scaled
from editors.patch.atlas import Atlas, Swatch
from editors.patch.features import Dino
from editors.patch.light import core, log_brightness, shading, white_level
from editors.patch.parts import Described, match_parts, part_guides
from editors.patch.settings import PatchSettings
from editors.patch.synthesis import Brief, synthesise

T = dict(delight=0.4, shade=0.9, relief=0.7, cguide=0.6, tguide=0.4)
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
    def _references(self) -> list[Described]:
        """Each reference, followed by its mirror image."""
        return [
            Described.of(
                *(np.ascontiguousarray(a[:, ::step]) for a in (each.picture, each.mask)),
                self._dino,
                self._settings.tokens,
            )
            for each in self._look.references
            for step in (1, -1)
        ]

    @cached_property
    def _swatches(self) -> list[tuple[Swatch, np.ndarray]]:
        swatches = []
        for reference, parts in zip(self._references, part_guides(self._references), strict=True):
            mask = core(reference.mask, max(1.5, reference.extent / 120))
            light, _ = shading(reference.picture, mask)
            paint = fill(
                reference.picture * np.exp(-T["delight"] * blur(light, reference.extent / 30))[..., None], mask
            )
            grey = luminance(paint)
            energy = np.abs(grey - blur(grey, reference.extent / 40))[..., None]
            contrast = np.sqrt(paint[mask].var(0).sum() + 0.01)
            guides = np.hstack(
                [
                    parts,
                    T["cguide"] * reference.at_tokens(paint) / contrast,
                    T["tguide"] * 4 * reference.at_tokens(energy) / contrast,
                ]
            ).astype(np.float32)
            swatches.append((Swatch(paint, mask, reference.spread(guides)), guides))
        return swatches

    def _edit(self, request: EditRequest) -> EditResult:
        source, mask = request.source, request.mask
        if not mask.any():
            return EditResult(source)
        count = int(np.clip(mask.size / 60, 256, self._settings.tokens))
        subject = Described.of(source, mask, self._dino, count)
        weights = np.repeat(request.weights or [1.0] * len(self._look.references), 2)
        matching = match_parts(subject, self._references, weights)
        used = [n for n, usage in enumerate(matching.usage) if usage >= 0.15 * max(matching.usage)]
        atlas = Atlas([self._swatches[n][0] for n in used], [matching.zoom[n] * self._settings.scale for n in used])
        owner = np.concatenate([np.full(each.inside.sum(), n) for n, each in enumerate(self._references)])
        shares = matching.shares[:, np.isin(owner, used)] + 1e-12
        shares /= shares.sum(1, keepdims=True)
        places = np.vstack(
            [
                self._references[n].places * zoom + (left, 0)
                for n, zoom, left in zip(used, atlas.zooms, atlas.lefts, strict=False)
            ]
        )
        guides = shares @ np.vstack([self._swatches[n][1] for n in used])
        from scipy.ndimage import distance_transform_edt

        guess = subject.spread(places[shares.argmax(1)] - subject.places)

        light, relief = shading(source, mask)
        exposure = (
            np.clip(white_level(source) / np.mean([white_level(self._references[n].picture) for n in used]), 0.4, 1.6)
            ** 0.7
        )
        gain = (exposure * np.exp(self._settings.shading * (T["shade"] * light + T["relief"] * relief))).astype(
            np.float32
        )[..., None]
        brief = Brief(
            mask,
            luminance(source),
            np.ones(subject.inside.shape, np.float32),
            subject.spread(guides),
            guess,
            None if request.start is None else request.start / gain,
            request.settled,
        )
        paint = synthesise(brief, atlas, request.seed)
        picture = paint * gain
        if request.settled is not None and request.start is not None:
            picture = np.where(request.settled[..., None], request.start, picture)
        DEBUG.update(
            paint=paint,
            light=np.exp(light + relief) * 0.5,
            like=resize(
                subject.spread(matching.likeness[:, None])[..., 0]
                if False
                else fill(np.where(subject.inside, 0, 0).astype(np.float32), subject.inside),
                size_of(mask),
            ),
            zoom=[z * self._references[n].extent / subject.extent for z, n in zip(atlas.zooms, used)],
            likeness=float(matching.likeness.mean()),
        )
        return EditResult(np.clip(source + self._look.strength * (picture - source), 0, 1))
