"""VisCtrl (Li et al., 2024): the target's queries ask the reference's keys and values, over several passes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from editors.base import EditRequest, EditResult, Look, Picture
from editors.diffusion.attention import first_fine_layer
from editors.diffusion.backbone import Backbone, Cover, Denoiser
from editors.diffusion.canvas import Canvas, beginning, finished, ink, paste_back, reach
from editors.diffusion.ddim import Latents
from editors.diffusion.figures import pass_figures
from editors.diffusion.passes import CorrectedPass, Injection, Pass
from editors.errors import VisCtrlError
from editors.settings import VisCtrlSettings

FADE = 0.1
"""Below this strength the result fades into the source, so that the VAE's own loss does not switch on at once."""
RELEASED_LAYER = 1
"""L in the authors' code, which lets the outline move."""


@dataclass(frozen=True)
class Batch:
    """Views that go through the UNet together."""

    start: Latents
    source: Latents
    """What a strength below 1 holds on to."""
    subject: Cover
    held: Cover
    draws: Sequence[Sequence[int]]
    """Each view's reference for each pass."""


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
        self._courses = {grows: self._passes(grows) for grows in (False, True)}
        self._injections: dict[tuple[int, Pass], Injection] = {}
        self._faintest = min(_faintest(each.picture[each.mask]) for each in look.references)

    @property
    def unet_evaluations(self) -> int:
        return self._denoiser.evaluations

    def seconds_per_view(self, warm: bool = False) -> float:
        return self._backbone.seconds_for(sum(each.evaluations(len(self._texts)) for each in self.course(warm)))

    def course(self, warm: bool = False, grows: bool = False) -> list[Pass]:
        """The passes of a view, which may go on from another's edit, and whose outline may be free to move."""
        first, later = self._courses[grows]
        return [later] * self._settings.warm_passes if warm else [first, *[later] * (self._settings.passes - 1)]

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        results = [EditResult(finished(request, request.source, 0)) for request in requests]
        alike = defaultdict(list)
        for number, each in enumerate(requests):
            if self._look.strength and each.mask.any():
                alike[_is_warm(each), each.room is not None].append(number)
        for kind, numbers in alike.items():
            course = self.course(*kind)
            with self._backbone.held():
                size = self._batch_size([requests[number] for number in numbers], course)
                for first in range(0, len(numbers), size):
                    batch = numbers[first : first + size]
                    for number, result in zip(
                        batch, self._edit_batch([requests[n] for n in batch], course), strict=True
                    ):
                        results[number] = result
        return results

    @torch.no_grad()
    def iterate(self, batch: Batch, course: Sequence[Pass]) -> list[Latents]:
        """Algorithm 1. Gives the latents after every pass."""
        history, previous, latents, noisy = [], None, batch.start, batch.start
        for number, each in enumerate(course):
            inversion = each.invert(latents, self._texts)
            # Line 7, Feature Gradual Sampling. Latents of two different timesteps can't be mixed.
            noisy = torch.lerp(noisy, inversion.path[0], self._alpha) if each is previous else inversion.path[0]
            drawn = [self._injection(view[number], each) for view in batch.draws]
            latents = each.denoise(noisy, inversion, self._texts, drawn, batch.subject, batch.held)
            if self._look.strength < 1:
                latents = torch.lerp(torch.lerp(batch.source, latents, self._look.strength), batch.start, batch.held)
            history.append(latents)
            previous = each
        return history

    def _passes(self, grows: bool) -> tuple[Pass, Pass]:
        """The first pass, and the later ones."""
        settings, layer = self._settings, self._settings.start_layer
        if layer is None:
            # Coarser layers bend the subject toward the reference's shape, only for its mask to cut it back.
            layer = RELEASED_LAYER if grows else first_fine_layer(self._backbone.blocks)
        kind = CorrectedPass if settings.correct_drift else Pass
        counts = settings.first_steps or settings.steps, settings.steps
        passes = {steps: kind(self._backbone, self._denoiser, settings, steps, layer) for steps in counts}
        return passes[counts[0]], passes[counts[1]]

    @torch.no_grad()
    def _injection(self, number: int, during: Pass) -> Injection:
        """A reference's keys and values do not depend on the target, so they are computed once."""
        if (number, during) not in self._injections:
            backbone, reference = self._backbone, self._look.references[number]
            canvas = Canvas.centred(reference.mask, backbone.size)
            latents = backbone.encode([canvas.cut_out(reference.picture, reference.mask)])
            subject = backbone.cells([canvas.place(reference.mask)])
            self._injections[number, during] = during.injection(latents, subject, self._reference_texts)
        return self._injections[number, during]

    def _batch_size(self, requests: Sequence[EditRequest], course: Sequence[Pass]) -> int:
        """The references' keys and values are stored first, so that the batch is sized by what they leave."""
        needed = [self._injection(*each) for view in requests for each in zip(self._draws(view), course, strict=True)]
        return max(1, self._backbone.batch_size(needed[0].bytes_a_sample) // len(self._texts))

    def _edit_batch(self, requests: list[EditRequest], course: Sequence[Pass]) -> list[EditResult]:
        backbone, strength = self._backbone, self._look.strength
        views = [(request, Canvas.centred(reach(request), backbone.size)) for request in requests]
        start = source = backbone.encode([canvas.cut_out(*beginning(request)) for request, canvas in views])
        if strength < 1 and any(request.start is not None for request in requests):
            source = backbone.encode([canvas.cut_out(request.source, request.mask) for request, canvas in views])
        subject = backbone.cells([canvas.place(beginning(request)[1]) for request, canvas in views])
        held = backbone.cells([_held(request, canvas) for request, canvas in views])
        history = self.iterate(Batch(start, source, subject, held, list(map(self._draws, requests))), course)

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

    def _draws(self, request: EditRequest) -> list[int]:
        weights = request.weights or [1.0] * len(self._look.references)
        draws = draw_references(weights, self._settings.passes, request.draw_seed)
        # A warm view goes on from where the first one ended, so it ends on the same draws.
        count = self._settings.warm_passes
        return (draws * count)[-count:] if _is_warm(request) else draws


def _is_warm(request: EditRequest) -> bool:
    return request.start is not None and request.settled is not None and bool(request.settled.any())


def _held(request: EditRequest, canvas: Canvas) -> np.ndarray:
    return canvas.place(request.settled if request.settled is not None and _is_warm(request) else request.mask & False)


def _faintest(pixels: Picture) -> float:
    return float(np.quantile(ink(pixels), 0.05))
