"""One pass of VisCtrl: invert, then denoise with the reference's keys and values. As published, and drift-corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, product

import torch
from jaxtyping import Float
from torch import Tensor

from editors.diffusion.attention import Features, for_views, injecting, keys_and_values, recording, with_contrast
from editors.diffusion.backbone import Backbone, Cover, Denoiser, Texts, guided
from editors.diffusion.ddim import Latents
from editors.settings import VisCtrlSettings

Recorded = dict[int, Features]
"""Keys and values by timestep."""
Moments = Float[Tensor, "2 views channels 1 1"]
"""The mean and the spread of a subject's latent."""

_LEAST_VARIANCE = 1e-4
"""Keeps AdaIN from blowing up the noise of a subject that is all one colour."""


@dataclass(frozen=True)
class Injection:
    """What a reference gives to each step, by the timestep at which that begins."""

    features: Recorded
    moments: dict[int, Moments]
    """Of where the step lands; none without AdaIN."""

    @property
    def bytes_a_sample(self) -> int:
        """What one step's keys and values take. Only one step's are copied for a batch at a time."""
        return sum(each[0].nbytes for each in next(iter(self.features.values())).values())


def moments_of(latents: Latents, subject: Cover) -> Moments:
    shares = subject / subject.sum((2, 3), keepdim=True).clamp(min=1e-6)
    mean = (shares * latents).sum((2, 3), keepdim=True)
    variance = (shares * (latents - mean) ** 2).sum((2, 3), keepdim=True)
    return torch.stack([mean, (variance + _LEAST_VARIANCE).sqrt()])


def adain(latents: Latents, subject: Cover, held: Cover, wanted: Moments) -> Latents:
    """The subject with other moments, as in Cross-Image Attention (Alaluf et al., 2024).

    Held cells don't count, or the free ones would be pushed ever further to make up for them. The smaller the free
    part, the less it need look like the whole reference, and the less it is moved.
    """
    free = subject * (1 - held)
    share = free.sum((2, 3), keepdim=True) / subject.sum((2, 3), keepdim=True).clamp(min=1e-6)
    mean, spread = moments_of(latents, free)
    return torch.lerp(latents, (latents - mean) / spread * wanted[1] + wanted[0], share * free)


@dataclass
class Inversion:
    path: list[Latents]
    """The latents at each of the pass's levels."""
    landings: dict[int, Latents] = field(default_factory=dict)
    """By timestep, where a step from the path lands without injection. Its distance from the path is the drift."""


class Pass:
    """Algorithm 1, lines 7 to 17."""

    def __init__(
        self, backbone: Backbone, denoiser: Denoiser, settings: VisCtrlSettings, steps: int, start_layer: int
    ) -> None:
        self._schedule, self._denoiser, self._settings = backbone.schedule, denoiser, settings
        self._layers = [block.self_attention for block in backbone.blocks[start_layer:]]
        self.levels = backbone.schedule.levels(steps)
        # Eq. 5, as the paper's text and code mean it: from step S on, counted from the noisiest.
        self._injected = self.levels[settings.start_step_of(steps) : -1]

    def evaluations(self, prompts: int) -> int:
        """What the pass costs for one view."""
        return 2 * prompts * (len(self.levels) - 1)

    def invert(self, clean: Latents, texts: Texts) -> Inversion:
        return Inversion(self._schedule.invert(partial(self._predict, texts=texts), clean, self.levels))

    def injection(self, reference: Latents, subject: Cover, texts: Texts) -> Injection:
        recorded: Recorded = {}
        landings = dict(zip(self.levels, self._follow(reference, texts, recorded)[1:], strict=False))
        if self._settings.contrast != 1:
            for features, layer in product(recorded.values(), self._layers):
                features[layer.to_v] = with_contrast(features[layer.to_v], self._settings.contrast)
        moments = {start: moments_of(landings[start], subject) for start in recorded if self._settings.adain}
        return Injection(recorded, moments)

    def denoise(
        self,
        noisy: Latents,
        inversion: Inversion,
        texts: Texts,
        drawn: Sequence[Injection],
        subject: Cover,
        held: Cover,
    ) -> Latents:
        """Lines 12 to 16, with each view's reference. Where `held` is 1, the latents stay on the inversion's path."""
        for (start, end), kept in zip(pairwise(self.levels), inversion.path[1:], strict=True):
            with injecting(for_views([each.features.get(start, {}) for each in drawn])):
                noisy = self._schedule.move(noisy, self._predict(noisy, start, texts), start, end)
            if inversion.landings:
                noisy = kept + (noisy - inversion.landings[start])
            if start in drawn[0].moments:
                noisy = adain(noisy, subject, held, torch.cat([each.moments[start] for each in drawn], 1))
            noisy = torch.lerp(noisy, kept, held)
        return noisy

    def _follow(self, reference: Latents, texts: Texts, recorded: Recorded) -> list[Latents]:
        """The reference's latents as it is denoised again (lines 3, 10 and 11)."""
        noisy = self.invert(reference, texts).path[0]
        return self._schedule.denoise(partial(self._predict, texts=texts, recorded=recorded), noisy, self.levels)

    def _predict(self, latents: Latents, timestep: int, texts: Texts, recorded: Recorded | None = None) -> Latents:
        return guided(self._evaluate(latents, timestep, texts, recorded), self._settings.guidance)

    def _evaluate(self, latents: Latents, timestep: int, texts: Texts, recorded: Recorded | None) -> Tensor:
        if recorded is None or timestep not in self._injected:
            return self._denoiser(latents, timestep, texts)
        with recording(keys_and_values(self._layers)) as recorded[timestep]:
            return self._denoiser(latents, timestep, texts)


class CorrectedPass(Pass):
    """A pass that changes nothing but what injection changes, by Direct Inversion (Ju et al., 2024).

    It leaves out the steps before S, which the correction cancels, and the step from timestep 1, which removes
    almost no noise. The inversion's own evaluations give the drift and the reference's features.
    """

    def __init__(
        self, backbone: Backbone, denoiser: Denoiser, settings: VisCtrlSettings, steps: int, start_layer: int
    ) -> None:
        super().__init__(backbone, denoiser, settings, steps, start_layer)
        self._injected = self._injected[:-1]
        self.levels = [*self._injected, 0]

    def evaluations(self, prompts: int) -> int:
        return super().evaluations(prompts) + 1

    def invert(self, clean: Latents, texts: Texts, recorded: Recorded | None = None) -> Inversion:
        predictions = {}

        def unguided(latents: Latents, timestep: int) -> Latents:
            if latents is clean:
                return self._denoiser(latents, timestep, texts[-1:])[0]
            predictions[timestep] = self._evaluate(latents, timestep, texts, recorded)
            return predictions[timestep][-1]

        path = self._schedule.trace(unguided, clean, self.levels)
        unguided(path[0], self.levels[0])
        landings = {
            start: self._schedule.move(here, guided(predictions[start], self._settings.guidance), start, end)
            for (start, end), here in zip(pairwise(self.levels), path, strict=False)
        }
        return Inversion(path, landings)

    def _follow(self, reference: Latents, texts: Texts, recorded: Recorded) -> list[Latents]:
        """The reference's latents along its inversion."""
        return self.invert(reference, texts, recorded).path
