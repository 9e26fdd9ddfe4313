"""DDIM in both directions, as plain functions of a denoiser. Latents are float32 whatever the UNet runs in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import Any, Self

from diffusers import DDIMScheduler
from jaxtyping import Float32
from torch import Tensor

Latents = Float32[Tensor, "views channels height width"]
Predict = Callable[[Latents, int], Latents]
"""The noise that the UNet finds in latents at a timestep."""


@dataclass(frozen=True)
class Schedule:
    signal: tuple[float, ...]
    """Alpha-bar by timestep. Plain floats, so that a step never waits for the GPU."""
    predicts_velocity: bool

    @classmethod
    def from_config(cls, config: Any) -> Self:
        """The noise schedule of any diffusers scheduler."""
        if config.get("prediction_type", "epsilon") not in ("epsilon", "v_prediction"):
            raise ValueError(f"it predicts '{config['prediction_type']}', not noise or velocity")
        scheduler = DDIMScheduler.from_config(config)
        return cls(tuple(scheduler.alphas_cumprod.tolist()), scheduler.config.prediction_type == "v_prediction")

    def levels(self, steps: int) -> list[int]:
        """Where each step starts, noisiest first, and then the clean level: 801, 601, 401, 201, 1, 0 for five."""
        stride = len(self.signal) // steps
        return [*(1 + stride * step for step in reversed(range(steps))), 0]

    def noise_in(self, latents: Latents, output: Latents, timestep: int) -> Latents:
        """The UNet's output as noise.

        A velocity is converted at the timestep that the UNet was asked with. diffusers' inverse scheduler takes the
        latent's own instead, and over a few long steps that destroys the picture.
        """
        signal = self.signal[timestep]
        return sqrt(signal) * output + sqrt(1 - signal) * latents if self.predicts_velocity else output

    def move(self, latents: Latents, noise: Latents, start: int, end: int) -> Latents:
        """One DDIM step between two timesteps, in either direction (VisCtrl's Eq. 2)."""
        clean = (latents - sqrt(1 - self.signal[start]) * noise) / sqrt(self.signal[start])
        return sqrt(self.signal[end]) * clean + sqrt(1 - self.signal[end]) * noise

    def denoise(self, predict: Predict, noisy: Latents, levels: Sequence[int]) -> list[Latents]:
        """The latents at every level."""
        path = [noisy]
        for start, end in pairwise(levels):
            path.append(self.move(path[-1], predict(path[-1], start), start, end))
        return path

    def invert(self, predict: Predict, clean: Latents, levels: Sequence[int]) -> list[Latents]:
        """The latents at every level, noisiest first. Each step asks the UNet with its destination's timestep."""
        path = [clean]
        for start, end in pairwise(reversed(levels)):
            path.append(self.move(path[-1], predict(path[-1], end), start, end))
        return path[::-1]

    def trace(self, predict: Predict, clean: Latents, levels: Sequence[int]) -> list[Latents]:
        """An inversion that asks the UNet about each noisy latent at that latent's own timestep, as Eq. 2 does.

        These are the evaluations that replaying the inversion needs too, so whoever listens to `predict` gets them
        free. Only the first step, from a latent with no noise to find, asks with its destination's timestep.
        Unlike `invert`'s, the path does not lead back to the picture unless its drift is corrected.
        """
        path = self.invert(predict, clean, levels[-2:])[::-1]
        for start, end in pairwise(reversed(levels[:-1])):
            path.append(self.move(path[-1], predict(path[-1], start), start, end))
        return path[::-1]
