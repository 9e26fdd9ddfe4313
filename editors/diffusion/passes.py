"""One pass of VisCtrl: invert, then denoise with the reference's keys and values. As published, and drift-corrected."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import torch

from editors.diffusion.attention import Features, injecting, keys_and_values, recording
from editors.diffusion.backbone import Backbone, Denoiser, Texts, guided
from editors.diffusion.ddim import Latents
from editors.settings import VisCtrlSettings

Injection = dict[int, Features]
"""Keys and values by timestep."""


@dataclass
class Inversion:
    path: list[Latents]
    """The latents at each of the pass's levels."""
    landings: dict[int, Latents] = field(default_factory=dict)
    """By timestep, where a step from the path lands without injection. Its distance from the path is the drift."""


class Pass:
    """Algorithm 1, lines 7 to 17."""

    def __init__(self, backbone: Backbone, denoiser: Denoiser, settings: VisCtrlSettings, steps: int) -> None:
        self._schedule, self._denoiser, self._guidance = backbone.schedule, denoiser, settings.guidance
        self._projections = keys_and_values(block.self_attention for block in backbone.blocks[settings.start_layer :])
        self.levels = backbone.schedule.levels(steps)
        # Eq. 5, as the paper's text and code mean it: from step S on, counted from the noisiest.
        self._injected = self.levels[min(steps - 2, round(settings.start_step * steps / settings.steps)) : -1]

    def evaluations(self, prompts: int) -> int:
        """What the pass costs for one view."""
        return 2 * prompts * (len(self.levels) - 1)

    def invert(self, clean: Latents, texts: Texts) -> Inversion:
        return Inversion(self._schedule.invert(partial(self._predict, texts=texts), clean, self.levels))

    def features(self, reference: Latents, texts: Texts) -> Injection:
        """The reference's keys and values, as it is denoised again (lines 3, 10 and 11)."""
        injection: Injection = {}
        noisy = self.invert(reference, texts).path[0]
        self._schedule.denoise(partial(self._predict, texts=texts, injection=injection), noisy, self.levels)
        return injection

    def denoise(
        self, noisy: Latents, inversion: Inversion, texts: Texts, injection: Injection, held: Latents
    ) -> Latents:
        """Lines 12 to 16. Where `held` is 1, the latents stay on the inversion's path."""
        for (start, end), kept in zip(pairwise(self.levels), inversion.path[1:], strict=True):
            with injecting(injection.get(start, {})):
                noisy = self._schedule.move(noisy, self._predict(noisy, start, texts), start, end)
            if inversion.landings:
                noisy = kept + (noisy - inversion.landings[start])
            noisy = torch.lerp(noisy, kept, held)
        return noisy

    def _predict(self, latents: Latents, timestep: int, texts: Texts, injection: Injection | None = None) -> Latents:
        return guided(self._evaluate(latents, timestep, texts, injection), self._guidance)

    def _evaluate(self, latents: Latents, timestep: int, texts: Texts, injection: Injection | None) -> torch.Tensor:
        if injection is None or timestep not in self._injected:
            return self._denoiser(latents, timestep, texts)
        with recording(self._projections) as injection[timestep]:
            return self._denoiser(latents, timestep, texts)


class CorrectedPass(Pass):
    """A pass that changes nothing but what injection changes, by Direct Inversion (Ju et al., 2024).

    It leaves out the steps before S, which the correction cancels, and the step from timestep 1, which removes
    almost no noise. The inversion's own evaluations give the drift and the reference's features.
    """

    def __init__(self, backbone: Backbone, denoiser: Denoiser, settings: VisCtrlSettings, steps: int) -> None:
        super().__init__(backbone, denoiser, settings, steps)
        self._injected = self._injected[:-1]
        self.levels = [*self._injected, 0]

    def evaluations(self, prompts: int) -> int:
        return super().evaluations(prompts) + 1

    def invert(self, clean: Latents, texts: Texts, injection: Injection | None = None) -> Inversion:
        predictions = {}

        def unguided(latents: Latents, timestep: int) -> Latents:
            if latents is clean:
                return self._denoiser(latents, timestep, texts[-1:])[0]
            predictions[timestep] = self._evaluate(latents, timestep, texts, injection)
            return predictions[timestep][-1]

        path = self._schedule.trace(unguided, clean, self.levels)
        unguided(path[0], self.levels[0])
        landings = {
            start: self._schedule.move(here, guided(predictions[start], self._guidance), start, end)
            for (start, end), here in zip(pairwise(self.levels), path, strict=False)
        }
        return Inversion(path, landings)

    def features(self, reference: Latents, texts: Texts) -> Injection:
        """The reference's keys and values along its inversion."""
        injection: Injection = {}
        self.invert(reference, texts, injection)
        return injection
