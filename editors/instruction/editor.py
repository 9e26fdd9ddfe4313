"""An instruction-editing model as an editor: its picture is put back in place, in tint, and beside earlier paint."""

from collections.abc import Sequence
from functools import cache
from math import log, prod, sqrt

import cv2
import numpy as np
from scipy import ndimage

from editors.base import EditRequest, EditResult, Look, Mask, Picture, Reference
from editors.diffusion.canvas import CHANGED, Canvas, finished, reach
from editors.instruction.model import Instructed
from editors.instruction.prompts import instruction
from editors.instruction.registration import find_drift, undone
from editors.instruction.tint import matched, untinted
from editors.pixels.filters import blur, core, fill, opened, shrink
from editors.settings import KleinSettings

MOST_REFERENCES = 2
"""Shown with one view. These models are at their best with three pictures or fewer, and each costs memory."""
_UNIT, _SHORTEST, _MOST_STRETCHED = 32, 64, 4
"""Of the sides of a picture that the pipelines take."""
_RIM = 1.5
"""How deep the surroundings mix into the subject's outline, in pixels."""
_SPILL = 0.02
"""How far the new paint and its glow may reach into the surroundings, as a share of the picture's size."""


class InstructionEditor:
    def __init__(self, model: Instructed, look: Look, settings: KleinSettings) -> None:
        self._model, self._look, self._size = model, look, settings.size
        self._sampling, self._shown = model.sampling(settings), min(len(look.references), MOST_REFERENCES)
        model.check_length(instruction(look, self._shown, is_begun=True))
        self.unet_evaluations = 0

    def seconds_per_view(self, warm: bool = False) -> float:
        return self._model.seconds_for((2 + self._shown) * self._size**2, self._sampling)

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        return [self._edit(request) for request in requests]

    def _edit(self, request: EditRequest) -> EditResult:
        settled = np.zeros_like(request.mask) if request.start is None or request.settled is None else request.settled
        shown, canvas = _shown(request), canvas_for(request.mask.shape, self._size)
        if not (request.mask & ~settled).any():
            return laid(request, shown, settled)
        pictures = [canvas.place(shown), *map(self._picture_of, self._references_for(request))]
        prompt = instruction(self._look, self._shown, is_begun=bool((settled & request.mask).any()))
        # All views share their noise, so that they are drawn alike.
        drawn, evaluations = self._model.edit(pictures, prompt, request.draw_seed, self._sampling)
        self.unet_evaluations += evaluations
        return laid(request, restored(request, canvas, shown, drawn), settled)

    def _references_for(self, request: EditRequest) -> list[Reference]:
        """Those most like the view, in the user's order."""
        weights = request.weights or [1.0] * len(self._look.references)
        chosen = np.argsort(np.negative(weights), kind="stable")[: self._shown]
        return [self._look.references[number] for number in sorted(chosen)]

    def _picture_of(self, reference: Reference) -> Picture:
        """On white, so that the model takes only what was chosen."""
        x, y, width, height = cv2.boundingRect(reference.mask.astype(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        return canvas_for((height, width), self._size).cut_out(reference.picture[box], reference.mask[box])


def canvas_for(crop: tuple[int, ...], size: int) -> Canvas:
    """The whole crop, in the nearest shape that a pipeline takes as it is."""
    shape = min(_shapes(size), key=lambda each: abs(log(each[0] * crop[1] / (each[1] * crop[0]))))
    return Canvas.whole(crop, shape)


@cache
def _shapes(size: int) -> list[tuple[int, int]]:
    """A pipeline that resizes its input draws it out of place.

    FLUX.2's shrinks and trims what is over its area, and Qwen's brings everything to that area, in whole units.
    """
    shapes = [(side, size**2 // side // _UNIT * _UNIT) for side in range(_SHORTEST, size + 1, _UNIT)]
    shapes = [each for each in shapes if each[1] * (size / sqrt(prod(each)) - 1) < _UNIT / 2]
    return [turned for each in shapes if each[1] <= _MOST_STRETCHED * each[0] for turned in (each, each[::-1])]


def _shown(request: EditRequest) -> Picture:
    """The source with what is already painted. The model would copy the smears of paint that is only a guess."""
    if request.start is None:
        return request.source
    if request.settled is None or not request.settled.any():
        return request.start
    return np.where(request.settled[..., None], request.start, request.source)


def restored(request: EditRequest, canvas: Canvas, shown: Picture, drawn: Picture) -> Picture:
    """What the model drew, at the crop's size, without its drift and its tint."""
    drawn, outside = canvas.lift(drawn), ~reach(request)
    alike = outside if request.settled is None else outside | request.settled
    drawn, inside = undone(drawn, find_drift(shown, drawn, alike))
    drawn = untinted(drawn, shown, inside & shrink(outside, _SPILL * sqrt(outside.size)))
    return drawn + canvas.lost_grain(request.source)[..., None]


def laid(request: EditRequest, picture: Picture, settled: Mask) -> EditResult:
    """The subject's new colours, continued past its outline, which with room takes in what was added to it."""
    region = request.mask
    if request.room is not None:
        changed = opened(blur(np.abs(picture - request.source).max(2), 1) > CHANGED, 1) & request.room
        region = ndimage.binary_fill_holes(ndimage.binary_propagation(region, mask=region | changed)) & reach(request)
    solid = core(region, _RIM)
    if request.start is not None and (settled & solid).any():
        picture = matched(picture, request.start, settled & solid)
    return EditResult(finished(request, fill(picture, solid), 1), None if request.room is None else region)
