"""The patch editor: new paint for a subject, laid in the way that its look names. Lighting it is not its job."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from editors.base import EditRequest, EditResult, Look, Mask, Picture, Reference, Sample
from editors.errors import VisCtrlError
from editors.light.linear import to_linear, to_srgb
from editors.patch.pieces.chart import continued_plane, draped, planar
from editors.patch.pieces.panorama import backdrop
from editors.patch.pieces.repeat import largest_patch
from editors.patch.pieces.wrapping import Cylinder, wrapped
from editors.patch.settings import PatchSettings
from editors.pixels.filters import blur, core, depth, fill, grow, luminance, masked_blur, size_of

if TYPE_CHECKING:
    from editors.networks.dino import Dino
    from editors.patch.palette import Swatch

_PIXELS_A_TOKEN = 120
_FEWEST_TOKENS = 256
_SWATCH_SIZE = 0.75
"""A swatch's side, as a share of the subject's."""
_SHADING_TO_GREY = 0.2
"""Brings the edges of shading, which is a logarithm, to the contrast of a picture's."""


class PatchEditor:
    unet_evaluations = 0

    def __init__(self, dino: Callable[[], "Dino"], look: Look, settings: PatchSettings) -> None:
        """`dino` is called only for a transfer that needs it."""
        self._dino, self._look, self._settings = dino, look, settings
        self._samples = [each.sample or _as_it_is(each) for each in look.references]

    def seconds_per_view(self, warm: bool = False) -> float:
        return 1.0

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        return [self._edit(request) for request in requests]

    def _edit(self, request: EditRequest) -> EditResult:
        mask, transfer = request.mask, self._look.transfer
        start = request.source if request.start is None else request.start
        settled, worn = (np.zeros_like(mask) if each is None else each for each in (request.settled, request.worn))
        if transfer == "colour":
            return EditResult(np.full_like(start, self._look.colour))
        if transfer == "tile":
            return EditResult(self._chart(request, settled, worn))
        # A piece laid on whole is continued and never redrawn, and comes from the same references in every view.
        held, region = settled | worn, None
        if not (mask & ~settled).any():
            paint = start
        elif transfer == "backdrop":
            paint = backdrop(self._scenery, self._settings.scale, mask, start, held)
        elif transfer == "wrap" and (body := Cylinder.of(mask)):
            paint, region = wrapped(body, self._labels, start, held), mask & ~body.lid(size_of(mask))
        else:
            held, paint = settled, self._patched(request, start, settled, worn)
        paint = np.where(held[..., None], start, _joined(paint, start, held, mask))
        return EditResult(fill(np.clip(paint, 0, 1), grow(mask, 2) if transfer == "parts" else mask | ~held), region)

    def _chart(self, request: EditRequest, settled: Mask, worn: Mask) -> Picture:
        """For each pixel its x and y on the tile, in a picture's first two channels."""
        mask, start = request.mask, None if request.start is None else np.ascontiguousarray(request.start[..., :2])
        side = self._tile_side / self._settings.scale
        angle = np.radians(self._look.angle)
        turn = side * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        chart = None
        if self._look.is_planar and start is not None:
            chart = continued_plane(start, settled & mask, worn & mask)
        elif request.plane is not None:
            chart = planar(np.vstack([turn @ request.plane[:2], request.plane[2]]), size_of(mask))
        if chart is None:
            chart = draped(mask, turn / np.sqrt(np.count_nonzero(mask)), start, settled, worn)
        return np.dstack([chart, np.zeros(mask.shape, np.float32)])

    @cached_property
    def _tile_side(self) -> float:
        """How many of the tile's pixels span the subject. A print on a thing keeps its size beside that thing."""
        whole = self._look.references[0].mask
        return float(np.sqrt(np.count_nonzero(whole))) / (_SWATCH_SIZE if whole.all() else 1)

    @cached_property
    def _scenery(self) -> Picture:
        reference = next((each for each in self._look.references if each.is_scenery), self._look.references[0])
        rows = reference.mask.any(1)
        return reference.picture[rows] if reference.is_scenery else reference.picture[largest_patch(reference.mask)]

    @cached_property
    def _labels(self) -> list[tuple[Cylinder, Picture]]:
        labels = [(shape, _label_of(each)) for each in self._look.references if (shape := Cylinder.of(each.mask))]
        if not labels:
            raise VisCtrlError(
                "--transfer wrap needs a reference that shows a whole upright can or bottle. Use tile for a flat label."
            )
        return labels

    @cached_property
    def _swatches(self) -> list["Swatch"]:
        from editors.patch.palette import make_swatches

        return make_swatches(self._look.references, self._samples, self._dino(), self._settings.tokens)

    def _patched(self, request: EditRequest, start: Picture, settled: Mask, worn: Mask) -> Picture:
        from editors.patch.atlas import Atlas
        from editors.patch.matching import match_parts
        from editors.patch.parts import Described
        from editors.patch.synthesis import Brief, synthesise

        source, mask = request.source, request.mask
        count = min(max(mask.size // _PIXELS_A_TOKEN, _FEWEST_TOKENS), self._settings.tokens)
        subject = Described.of(source, mask, self._dino(), count)
        weights = np.repeat(request.weights or [1.0] * len(self._look.references), 2).tolist()
        matching = match_parts(subject, self._swatches, weights, request.extent)
        atlas = Atlas(matching.swatches, [zoom * self._settings.scale for zoom in matching.zooms])
        guides = subject.spread(matching.matched(lambda each: each.guides))
        guess = subject.spread(atlas.token_places()[matching.shares.argmax(1)] - subject.places)
        # Patches follow the edges of the form, and not those of the old pattern.
        structure = luminance(source) if request.shading is None else _SHADING_TO_GREY * request.shading
        return synthesise(Brief(mask, structure, guides, guess, start, settled, worn), atlas, request.seed)


def _as_it_is(reference: Reference) -> Sample:
    """A painted view has its light and its eyes painted in."""
    mask = core(reference.mask, 1.5)
    return Sample(fill(reference.picture, mask), mask, reference.picture[mask].mean(0))


def _label_of(reference: Reference) -> Picture:
    """Only the colour of its light is taken out. A dark print would pass for shade, and be brightened away."""
    return to_srgb(to_linear(_as_it_is(reference).paint) / np.sqrt(reference.white))


def _joined(picture: Picture, start: Picture, settled: Mask, mask: Mask) -> Picture:
    """New paint, tinted near settled pixels so that it meets them without a step."""
    new = mask & ~settled
    seam = settled & mask & (depth(~new) <= 3)
    if not seam.any():
        return picture
    reach = np.sqrt(np.count_nonzero(mask)) / 30
    step = fill(masked_blur(start - picture, seam, reach), seam)
    # A step is the eye's only clue on a plain surface, and is lost in a pattern.
    plainness = np.exp(-masked_blur(np.abs(luminance(picture) - blur(luminance(picture), 3)), new, 2 * reach) / 0.03)
    return np.clip(
        picture + (plainness * np.exp(-depth(~settled) / (5 * reach)))[..., None] * step, 0, 1, dtype=np.float32
    )
