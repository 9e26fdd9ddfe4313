"""A key view's edit in the form in which it is carried.

An edit is partly new paint and partly the source showing through: a fold, a highlight, a wheel that was left alone.
Only the paint is warped. The rest is taken afresh from each frame, so it never drifts and moves as it was filmed.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture, Tones
from editors.pixels.filters import blur, fill, grow, luminance, masked_blur, ramp, sample, shrink, toned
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
    """The colour without the source's relief and, as a fourth channel, how much of that relief the edit shows."""
    reach: np.ndarray | None
    """Unless the edit is all of the subject and nothing else: where it is on the subject, where it is beside it,
    and where it left the source's pixels as they were."""
    tones: Tones | None
    """If there are any, they recolour each frame, in place of the paint."""

    @classmethod
    def of(cls, edit: ViewEdit, source: Picture, tracked: Mask, span: float) -> "Coat":
        """`source` and `tracked` fill the edit's box. Relief is detail finer than `span` pixels."""
        assert edit.layer is not None
        box, colour = edit.layer.box, edit.layer.colour
        edited = edit.mask[box.slices]
        solid = (edit.layer.alpha > 0.99) & shrink(edited, 1)
        if edit.spared is not None:
            solid |= (edit.spared > 0) & shrink(edited, 3)
        solid = solid if solid.any() else edited
        theirs, ours = (_relief(each, edited, span) for each in (source, colour))
        moments = masked_blur(np.dstack([theirs * ours, theirs * theirs]), solid, 4 * span)
        shown = np.clip(moments[..., 0] / (moments[..., 1] + 2e-4), 0, 1)
        paint = np.dstack([colour * np.exp(-shown * theirs)[..., None], shown])
        if edit.spared is None:
            spared = grow(shrink((np.abs(colour - source).max(-1) < _SAME_LEVEL) & solid, 2), 2)
        else:
            spared = edit.spared > 0.5
        return cls(box, fill(paint, solid), _reach(edited, tracked, spared, solid), edit.tones)

    @classmethod
    def unpacked(cls, stored: Arrays) -> "Coat":
        reach = stored["reach"].astype(np.float32) if "reach" in stored else None
        return cls(Box(*stored["box"].tolist()), stored["paint"].astype(np.float32), reach, stored.get("tones"))

    def packed(self) -> Arrays:
        planes = {"paint": self.paint} | ({} if self.reach is None else {"reach": self.reach})
        planes |= {} if self.tones is None else {"tones": self.tones}
        return {"box": np.array(self.box)} | {name: plane.astype(np.float16) for name, plane in planes.items()}

    @property
    def is_partial(self) -> bool:
        return self.reach is not None and self.reach[..., 0].min() < 0.5

    def warped(self, box: Box, places: np.ndarray, gain: Matte, method: int) -> "Coat":
        paint = cv2.multiply(sample(self.paint, places, method), cv2.merge([gain, gain, gain, np.ones_like(gain)]))
        return Coat(box, paint, None if self.reach is None else sample(self.reach, places), self.tones)

    def mixed(self, other: "Coat", share: Matte) -> "Coat":
        """This coat, with `share` of the other, and the other's tones: those of a first key view last."""

        def mix(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return own + share[..., None] * (theirs - own)

        if self.reach is None and other.reach is None:
            return Coat(self.box, mix(self.paint, other.paint), None, other.tones)
        reaches = (_SUBJECT_ALONE if coat.reach is None else coat.reach for coat in (self, other))
        return Coat(self.box, mix(self.paint, other.paint), mix(*reaches), other.tones)

    def sparing_like(self, other: "Coat", share: float) -> "Coat":
        """This coat, with `share` of the other's say in what is spared."""
        if self.reach is None or other.reach is None:
            return self
        return replace(self, reach=self.reach + np.array([0, 0, share], np.float32) * (other.reach - self.reach))

    def region(self, tracked: Mask, margin: int) -> Mask:
        """Where the edit is in a frame whose subject is `tracked`."""
        if self.reach is None:
            return tracked
        return np.where(tracked, self.reach[..., 0] > 0.5, (self.reach[..., 1] > 0.5) & grow(tracked, margin))

    def colour(self, source: Picture, region: Mask, span: float) -> Picture:
        """The edit as it looks on a frame."""
        colour = self.paint_on(source, region, span) if self.tones is None else toned(source, self.tones)
        return colour if self.reach is None else colour + ramp(self.reach[..., 2:], 0.3, 0.7) * (source - colour)

    def paint_on(self, source: Picture, region: Mask, span: float) -> Picture:
        """The paint alone, with nothing spared."""
        relief = cv2.exp(self.paint[..., 3] * _relief(source, region, span))
        colour = cv2.multiply(cv2.cvtColor(self.paint, cv2.COLOR_RGBA2RGB), cv2.merge([relief] * 3))
        return np.clip(colour, 0, 1, out=colour)


def _relief(picture: Picture, region: Mask, span: float) -> Matte:
    """Fine detail as a logarithm. It fades out toward the outline, where pixels are partly background."""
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
