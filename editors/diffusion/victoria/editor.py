"""VICTORIA's Algorithm 1, for generated pictures, and Algorithm 2, for real ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from editors.base import EditRequest, EditResult, Look, Picture
from editors.diffusion.attention import Features, injecting, queries_and_keys, recording
from editors.diffusion.backbone import Backbone, Denoiser, Texts, guided
from editors.diffusion.canvas import Canvas, beginning, finished, reach
from editors.diffusion.ddim import Latents
from editors.diffusion.figures import figure, pass_figures, positions_of, word_maps, word_tiles
from editors.diffusion.victoria.language import Word, link_words, load_parser
from editors.diffusion.victoria.losses import Maps, linguistic_mask, linking_loss
from editors.settings import VictoriaSettings

REAL_STRUCTURE, GENERATED_STRUCTURE = 0.8, 0.4
USUAL_CELLS = 64 * 64
GRADIENT_EVALUATIONS = 2
"""The time of a gradient step, in UNet evaluations."""


@dataclass(frozen=True)
class Source:
    path: list[Latents]
    """Its latents at every level."""
    text: Texts
    structure: float
    """The share of the steps that take its self-attention, unless the settings name one."""


class VictoriaEditor:
    def __init__(
        self, backbone: Backbone, look: Look, settings: VictoriaSettings, record_figures: bool = False
    ) -> None:
        self._backbone, self._look, self._settings, self._record_figures = backbone, look, settings, record_figures
        self._denoiser = Denoiser(backbone)
        self._empty, self._text = backbone.embed(["", look.edit_prompt]).split(1)
        self._levels = backbone.schedule.levels(settings.steps)
        self._pieces = backbone.pieces(look.edit_prompt)
        links = link_words(load_parser(settings.parser), look.edit_prompt, look.prompt, look.edit_words)
        self._pairs = [(self._find(modifier), self._find(noun)) for modifier, noun in links.pairs]
        self._entities, self._linked, self._unrelated = (
            [self._find(word) for word in words] for words in (links.entities, links.linked, links.unrelated)
        )
        self._structural = queries_and_keys(block.self_attention for block in backbone.blocks if block.reduction > 1)
        self._watched = queries_and_keys(block.cross_attention for block in backbone.map_blocks)

    @property
    def unet_evaluations(self) -> int:
        return self._denoiser.evaluations

    def seconds_per_view(self, warm: bool = False) -> float:
        per_step = 3 + REAL_STRUCTURE + GRADIENT_EVALUATIONS * self._settings.linking
        return self._backbone.seconds_for(self._settings.steps * per_step)

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        # One at a time: crops keep their shapes, and a gradient step takes the memory of a whole batch.
        results = []
        for request in requests:
            with self._backbone.held():
                results.append(self._edit(request))
        return results

    def generate(self, seed: int) -> tuple[Picture, EditResult]:
        """Algorithm 1: a picture of the look's prompt, and its edit."""
        with self._backbone.held():
            return self._generate(seed)

    @torch.no_grad()
    def _generate(self, seed: int) -> tuple[Picture, EditResult]:
        backbone, texts = self._backbone, self._backbone.embed(["", self._look.prompt])
        side, generator = backbone.size // backbone.cell, torch.Generator().manual_seed(seed)
        noise = torch.randn(1, backbone.unet.config.in_channels, side, side, generator=generator).to(backbone.device)

        def predict(latents: Latents, timestep: int) -> Latents:
            return guided(self._denoiser(latents, timestep, texts), self._settings.guidance)

        source = Source(backbone.schedule.denoise(predict, noise, self._levels), texts[1:], GENERATED_STRUCTURE)
        (picture,) = backbone.decode(source.path[-1])
        request = EditRequest(picture, np.ones(picture.shape[:2], bool))
        return picture, self._edit_source(request, self._canvas(request), source)

    @torch.no_grad()
    def _edit(self, request: EditRequest) -> EditResult:
        """Algorithm 2."""
        if not (self._look.strength and request.mask.any()):
            return EditResult(finished(request, request.source, 0))
        canvas = self._canvas(request)
        clean = self._backbone.encode([canvas.place(beginning(request)[0])])
        path = self._backbone.schedule.invert(lambda z, t: self._denoiser(z, t, self._empty)[0], clean, self._levels)
        return self._edit_source(request, canvas, Source(path, self._empty, REAL_STRUCTURE))

    def _edit_source(self, request: EditRequest, canvas: Canvas, source: Source) -> EditResult:
        backbone, whole = self._backbone, bool(request.mask.all())
        settled = np.zeros_like(request.mask) if request.settled is None else request.settled
        regions = [canvas.place(each) for each in (request.mask & (not whole), reach(request), settled)]
        given, allowed, held = backbone.cells(regions)[:, 0]
        latents, mask, maps = self._denoise(source, given > 0, allowed > 0, held)

        (decoded,) = backbone.decode(latents)
        cells = mask.cpu().numpy().repeat(backbone.cell, 0).repeat(backbone.cell, 1)
        soft = canvas.lift(ndimage.uniform_filter(cells.astype(np.float32), backbone.cell))
        region = ((soft > 0.5) | settled if whole else (soft > 0.5) | request.mask) & reach(request)
        picture = canvas.lift(decoded) + canvas.lost_grain(request.source)[..., None]
        if whole:
            # The cells' edge follows nothing in the picture, so the edit fades out toward it.
            picture = request.source + (2 * soft - 1).clip(0, 1)[..., None] * (picture - request.source)
        figures = self._figures(torch.cat([source.path[-1], latents]), maps, cells) if self._record_figures else {}
        moved = whole or request.room is not None
        return EditResult(finished(request, picture, self._look.strength), region if moved else None, figures)

    def _denoise(self, source: Source, given: Tensor, allowed: Tensor, held: Tensor) -> tuple[Latents, Tensor, Maps]:
        """The edited latents, the cells that changed, and the sum of the words' maps."""
        settings, latents, seen = self._settings, source.path[0], []
        for step, ((start, end), kept) in enumerate(zip(pairwise(self._levels), source.path[1:], strict=True)):
            with injecting(self._structure(source, step)):  # Eq. 1
                if step < settings.linking * settings.steps and settings.step_size and self._entities:
                    latents = self._link(latents, start)
                prompted, maps = self._attend(latents, start)
            noise = guided(torch.cat([self._denoiser(latents, start, self._empty), prompted]), settings.guidance)
            latents = self._backbone.schedule.move(latents, noise, start, end)
            seen.append(maps)
            total, mask = torch.stack(seen).sum(0), allowed
            if settings.blend:
                found = linguistic_mask(total, self._linked, settings.threshold)
                mask = (F.interpolate(found[None, None].float(), mask.shape)[0, 0].bool() | given) & allowed
                if step >= settings.blend_from * settings.steps:
                    latents = torch.where(mask, latents, kept)  # Eq. 7
            latents = torch.lerp(latents, kept, held)
        return latents, mask, total

    @torch.enable_grad()
    def _link(self, latents: Latents, timestep: int) -> Latents:
        """Line 5: a step down the gradient of Eq. 5."""
        free = latents.detach().requires_grad_()
        loss = linking_loss(self._attend(free, timestep)[1], self._pairs, self._unrelated, self._entities)
        # The losses are taken over whole maps, so a cell's gradient falls as the cells grow in number.
        size = self._settings.step_size * latents[0, 0].numel() / USUAL_CELLS
        return latents - size * torch.autograd.grad(loss, free)[0]

    def _attend(self, latents: Latents, timestep: int) -> tuple[Tensor, Maps]:
        """Line 7: the prediction for the edit prompt, and its maps."""
        with recording(self._watched) as features:
            prediction = self._denoiser(latents, timestep, self._text)
        return prediction, word_maps(self._backbone, features, latents)[: len(self._pieces)]

    def _structure(self, source: Source, step: int) -> Features:
        """Line 6: the source's queries and keys, if this step takes them."""
        share = source.structure if self._settings.structure is None else self._settings.structure
        with recording(self._structural) as features:
            if step < share * self._settings.steps:
                self._denoiser(source.path[step], self._levels[step], source.text)
        return features

    def _canvas(self, request: EditRequest) -> Canvas:
        unit = self._backbone.cell * max(block.reduction for block in self._backbone.blocks)
        return Canvas.filled(request.mask.shape, self._backbone.size, unit)

    def _find(self, word: Word) -> tuple[int, ...]:
        return positions_of(word.span, self._pieces)

    def _figures(self, stages: Latents, maps: Maps, cells: np.ndarray) -> dict[str, Picture]:
        self._record_figures, prompt = False, self._look.edit_prompt
        return pass_figures(self._backbone, self._denoiser, stages, [], ["source", "edited"]) | {
            "cross_attention": figure([word_tiles(self._backbone, maps, prompt)]),
            "mask": np.repeat(cells[..., None], 3, 2).astype(np.float32),
        }
