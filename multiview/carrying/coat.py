"""A key view's edit in the form in which it is carried.

Paint is warped as it is. A picture with its own light is partly the source showing through: a fold, a highlight, a
wheel that was left alone. That part is taken afresh from each frame, so it never drifts and moves as it was filmed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, core, fill, grow, luminance, masked_blur, opened, ramp, sample, shrink
from multiview.pictures.geometry import Box
from multiview.pictures.layers import ViewEdit
from multiview.running.store import Arrays

_SAME_LEVEL = 0.4 / 255
_DARKEST = 0.08
_SUBJECT_ALONE = np.array([1, 0, 0], np.float32)


@dataclass(frozen=True)
class Coat:
    """Its planes continue past the subject's outline, so that a warp never samples the background."""

    box: Box
    paint: np.ndarray
    """A picture's is without the source's relief, and has a fourth channel: how much of that relief it shows."""
    reach: np.ndarray | None
    """Unless the edit is all of the subject and nothing else: where it is on the subject, where it is beside it,
    and where it left the source's pixels as they were."""

    @classmethod
    def of_paint(cls, edit: ViewEdit, tracked: Mask) -> "Coat":
        """An editor of paint has continued it past the outline itself."""
        assert edit.layer is not None
        edited = edit.mask[edit.layer.box.slices]
        return cls(edit.layer.box, edit.layer.colour, _reach(edited, tracked, np.zeros_like(edited), edited))

    @classmethod
    def of_picture(cls, edit: ViewEdit, source: Picture, tracked: Mask, span: float) -> "Coat":
        """`source` and `tracked` fill the edit's box. Relief is detail finer than `span` pixels."""
        assert edit.layer is not None
        box, colour = edit.layer.box, edit.layer.colour
        edited = edit.mask[box.slices]
        solid = core(edited, 2)
        theirs, ours = (_relief(each, edited, span) for each in (source, colour))
        moments = masked_blur(np.dstack([theirs * ours, theirs * theirs]), solid, 4 * span)
        shown = np.clip(moments[..., 0] / (moments[..., 1] + 2e-4), 0, 1)
        paint = np.dstack([colour * np.exp(-shown * theirs)[..., None], shown])
        spared = opened((np.abs(colour - source).max(-1) < _SAME_LEVEL) & solid, 2)
        return cls(box, fill(paint, solid), _reach(edited, tracked, spared, solid))

    @classmethod
    def unpacked(cls, stored: Arrays) -> "Coat":
        reach = stored["reach"].astype(np.float32) if "reach" in stored else None
        return cls(Box(*stored["box"].tolist()), stored["paint"].astype(np.float32), reach)

    @classmethod
    def blend(cls, box: Box, coats: Sequence["Coat"], shares: Sequence[Matte]) -> "Coat":
        """Each coat lies within the box, and its share fills its own."""

        def total(planes: list[np.ndarray]) -> np.ndarray:
            result = np.zeros((*box.size[::-1], planes[0].shape[-1]), np.float32)
            for coat, plane, share in zip(coats, planes, shares, strict=True):
                result[coat.box.within(box).slices] += plane * cv2.merge([share] * plane.shape[-1])
            return result

        paint = total([coat.paint for coat in coats])
        if all(coat.reach is None for coat in coats):
            return cls(box, paint, None)
        return cls(box, paint, total([_SUBJECT_ALONE if coat.reach is None else coat.reach for coat in coats]))

    def packed(self) -> Arrays:
        # A tile's chart is no colour, and needs its precision.
        paint = self.paint.astype(np.float16) if np.abs(self.paint).max() < 4 else self.paint
        reach = {} if self.reach is None else {"reach": self.reach.astype(np.float16)}
        return {"box": np.array(self.box), "paint": paint, **reach}

    @property
    def is_partial(self) -> bool:
        return self.reach is not None and self.reach[..., 0].min() < 0.5

    def warped(self, box: Box, places: np.ndarray, method: int) -> "Coat":
        return Coat(box, sample(self.paint, places, method), None if self.reach is None else sample(self.reach, places))

    def brightened(self, gain: Matte) -> "Coat":
        return replace(self, paint=cv2.multiply(self.paint, cv2.merge([gain, gain, gain, np.ones_like(gain)])))

    def mixed(self, other: "Coat", share: Matte) -> "Coat":
        """This coat, with `share` of the other."""
        return Coat.blend(self.box, [self, other], [1 - share, share])

    def region(self, tracked: Mask, margin: int) -> Mask:
        """Where the edit is in a frame whose subject is `tracked`."""
        if self.reach is None:
            return tracked
        return np.where(tracked, self.reach[..., 0] > 0.5, (self.reach[..., 1] > 0.5) & grow(tracked, margin))

    def colour(self, source: Picture, region: Mask, span: float) -> Picture:
        """The edit as it looks on a frame."""
        colour = self.paint_on(source, region, span)
        return colour if self.reach is None else colour + ramp(self.reach[..., 2:], 0.3, 0.7) * (source - colour)

    def paint_on(self, source: Picture, region: Mask, span: float) -> Picture:
        """The paint alone, with nothing spared."""
        relief = cv2.exp(self.paint[..., 3] * _relief(source, region, span))
        colour = cv2.multiply(cv2.cvtColor(self.paint, cv2.COLOR_RGBA2RGB), cv2.merge([relief] * 3))
        return np.clip(colour, 0, 1, out=colour)


def _relief(picture: Picture, region: Mask, span: float) -> Matte:
    """Fine detail as a logarithm. It fades out toward the outline, where pixels are partly background."""
    if not span:
        return np.zeros(region.shape, np.float32)
    brightness = cv2.log(luminance(picture) + np.float32(_DARKEST))
    inner = cv2.erode(np.ascontiguousarray(region).view(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32)
    return np.clip(brightness - masked_blur(brightness, inner, span), -0.7, 0.7) * cv2.blur(inner, (3, 3))


def _reach(edited: Mask, tracked: Mask, spared: Mask, solid: Mask) -> np.ndarray | None:
    if np.array_equal(edited, tracked) and not spared.any():
        return None
    # What was added beside the subject stays attached to it, wherever the outline then runs.
    added = grow(edited & ~tracked, 4) & edited
    on_subject = fill(edited.astype(np.float32), tracked)
    return np.dstack(
        [on_subject, added.astype(np.float32), fill(blur(spared.astype(np.float32), 0.8), shrink(solid, 2))]
    )
