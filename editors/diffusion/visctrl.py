"""VisCtrl (Li et al., 2024): the target's queries ask the reference's keys and values, over several passes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from editors.base import EditRequest, EditResult, Look, Picture
from editors.diffusion.attention import for_views
from editors.diffusion.backbone import Backbone, Denoiser
from editors.diffusion.canvas import Canvas, beginning, finished, ink, paste_back, reach
from editors.diffusion.ddim import Latents
from editors.diffusion.figures import pass_figures
from editors.diffusion.passes import CorrectedPass, Injection, Pass
from editors.errors import VisCtrlError
from editors.settings import VisCtrlSettings

FADE = 0.1
"""Below this strength the result fades into the source, so that the VAE's own loss does not switch on at once."""


def draw_references(weights: Sequence[float], passes: int, seed: int) -> list[int]:
    """The reference for each pass (Algorithm 1, line 8).

    The draws are stratified, so that a few passes already meet the references in proportion to their weights. They
    depend on the weights only through fixed thresholds, so that neighbouring views draw alike.
    """
    rng = np.random.default_rng(seed)
    thresholds = (rng.permutation(passes) + rng.random()) / passes
    shares = np.cumsum(weights) / np.sum(weights)
    return np.searchsorted(shares[:-1], thresholds, side="right").tolist()


class VisCtrlEditor:
    def __init__(self, backbone: Backbone, look: Look, settings: VisCtrlSettings, record_figures: bool = False) -> None:
        if not look.references:
            raise VisCtrlError("VisCtrl needs a photo of the look. Give --reference, or --edit-prompt for a text edit.")
        if not all(reference.mask.any() for reference in look.references):
            raise VisCtrlError("A reference's mask is empty. Give a --reference-mask that is white on the subject.")
        self._backbone, self._look, self._settings, self._record_figures = backbone, look, settings, record_figures
        self._denoiser = Denoiser(backbone)
        # Without prompts, guidance would compare a prediction with itself.
        empty = [""] if (look.prompt or look.reference_prompt) and settings.guidance != 1 else []
        self._texts = backbone.embed([*empty, look.prompt])
        self._reference_texts = backbone.embed([*empty, look.reference_prompt])
        self._alpha = settings.alpha or (1.0 if len(look.references) == 1 else 0.5)
        kind = CorrectedPass if settings.correct_drift else Pass
        later = kind(backbone, self._denoiser, settings, settings.steps)
        same = settings.first_steps in (None, settings.steps)
        first = later if same else kind(backbone, self._denoiser, settings, settings.first_steps or 0)
        self._cold, self._warm = [first, *[later] * (settings.passes - 1)], [later] * settings.warm_passes
        self._injections: dict[tuple[int, Pass], Injection] = {}
        self._faintest = min(_faintest(each.picture[each.mask]) for each in look.references)

    @property
    def unet_evaluations(self) -> int:
        return self._denoiser.evaluations

    def seconds_per_view(self, warm: bool = False) -> float:
        passes = self._warm if warm else self._cold
        return self._backbone.seconds_for(sum(each.evaluations(len(self._texts)) for each in passes))

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        results = [EditResult(finished(request, request.source, 0)) for request in requests]
        size = max(1, self._backbone.batch_size() // len(self._texts))
        pending = [number for number, each in enumerate(requests) if self._look.strength and each.mask.any()]
        for warm in (False, True):
            numbers = [number for number in pending if _is_warm(requests[number]) == warm]
            for first in range(0, len(numbers), size):
                batch = numbers[first : first + size]
                with self._backbone.held():
                    edited = self._edit_batch([requests[n] for n in batch], warm)
                for number, result in zip(batch, edited, strict=True):
                    results[number] = result
        return results

    @torch.no_grad()
    def iterate(
        self, latents: Latents, draws: Sequence[Sequence[int]], held: Latents, source: Latents, warm: bool = False
    ) -> list[Latents]:
        """Algorithm 1 on a batch, with each view's reference for each pass. Gives the latents after every pass."""
        history, previous, start, noisy = [], None, latents, latents
        for number, each in enumerate(self._warm if warm else self._cold):
            inversion = each.invert(latents, self._texts)
            # Line 7, Feature Gradual Sampling. Latents of two different timesteps can't be mixed.
            noisy = torch.lerp(noisy, inversion.path[0], self._alpha) if each is previous else inversion.path[0]
            drawn = [self._injection(view[number], each) for view in draws]
            injection = {timestep: for_views([view[timestep] for view in drawn]) for timestep in drawn[0]}
            latents = each.denoise(noisy, inversion, self._texts, injection, held)
            if self._look.strength < 1:
                latents = torch.lerp(torch.lerp(source, latents, self._look.strength), start, held)
            history.append(latents)
            previous = each
        return history

    def _injection(self, number: int, during: Pass) -> Injection:
        """A reference's keys and values do not depend on the target, so they are computed once."""
        if (number, during) not in self._injections:
            reference = self._look.references[number]
            picture = Canvas.centred(reference.mask, self._backbone.size).cut_out(reference.picture, reference.mask)
            self._injections[number, during] = during.features(self._backbone.encode([picture]), self._reference_texts)
        return self._injections[number, during]

    def _edit_batch(self, requests: list[EditRequest], warm: bool) -> list[EditResult]:
        backbone, strength = self._backbone, self._look.strength
        views = [(request, Canvas.centred(reach(request), backbone.size)) for request in requests]
        start = source = backbone.encode([canvas.cut_out(*beginning(request)) for request, canvas in views])
        if strength < 1 and any(request.start is not None for request in requests):
            source = backbone.encode([canvas.cut_out(request.source, request.mask) for request, canvas in views])
        held = torch.from_numpy(np.stack([_held(request, canvas) for request, canvas in views]))
        held = F.avg_pool2d(held[:, None], backbone.cell).to(backbone.device)
        history = self.iterate(start, [self._draws(request, warm) for request in requests], held, source, warm)

        results = []
        for (request, canvas), decoded in zip(views, backbone.decode(history[-1]), strict=True):
            faintest = np.interp(strength, (0, 1), (_faintest(request.source[request.mask]), self._faintest))
            picture, outline = paste_back(request, canvas, decoded, float(faintest))
            picture = finished(request, picture, min(1, strength / FADE))
            results.append(EditResult(picture, None if request.room is None else outline))
        if self._record_figures:
            # Only the job's first view is shown, and figures cost evaluations.
            self._record_figures = False
            stages = torch.cat([each[:1] for each in (start, *history)])
            prompts = [self._look.prompt, self._look.reference_prompt]
            results[0] = replace(results[0], figures=pass_figures(backbone, self._denoiser, stages, prompts))
        return results

    def _draws(self, request: EditRequest, warm: bool) -> list[int]:
        weights = request.weights or [1.0] * len(self._look.references)
        draws = draw_references(weights, len(self._cold), request.draw_seed)
        # A warm view goes on from where the first one ended, so it ends on the same draws.
        return (draws * len(self._warm))[-len(self._warm) :] if warm else draws


def _is_warm(request: EditRequest) -> bool:
    return request.start is not None and request.settled is not None and bool(request.settled.any())


def _held(request: EditRequest, canvas: Canvas) -> np.ndarray:
    return canvas.place(request.settled if request.settled is not None and _is_warm(request) else request.mask & False)


def _faintest(pixels: Picture) -> float:
    return float(np.quantile(ink(pixels), 0.05))
