"""The carry stage of a clip: key views' edits, warped along the plan's links."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.filters import blur, fill, grow, pixel_grid, resize, sample, shrink
from multiview.carrier import Target
from multiview.geometry import Box, extended, reframe
from multiview.layers import Layer, ViewEdit
from multiview.matting import edit_box, matted
from multiview.motion.footage import Footage
from multiview.motion.links import Link
from multiview.motion.plan import make_plan

_SAME_LEVEL = 0.4 / 255


@dataclass(frozen=True)
class _Coat:
    """A key view's edit, continued past the subject's outline so that a warp never samples the background."""

    box: Box
    colour: Picture
    reach: np.ndarray | None
    """If the edit is not just the subject: where it is on the subject, where it is beside it, and where it left the
    source's pixels as they were. Those, such as a wheel or an eye, come from each frame and so keep moving."""

    @property
    def is_partial(self) -> bool:
        return self.reach is not None and self.reach[..., 0].min() < 0.5


class MotionCarrier:
    def __init__(self, target: Target) -> None:
        self._target = target
        footage = Footage(target)
        self._cell = footage.cell
        self._chains, self._links = make_plan(footage, target)
        self._keys = {key for chain in self._chains for key in chain}
        self._coats = target.run.store.scratch()
        self._coat = lru_cache(maxsize=3)(self._read_coat)
        self._started: tuple[int, _Coat, Matte] | None = None

    def plan(self) -> Sequence[int]:
        return [key for chain in self._chains for key in chain]

    def chains(self) -> list[list[int]]:
        """Parts of the plan that don't depend on each other."""
        return self._chains

    def mask(self, index: int) -> Mask:
        return self._target.masks[index]

    def start(self, index: int) -> Layer | None:
        entry = self._links.get(index)
        links = [link for name in ("recalled", "parent") if (link := Link.unpacked(entry, name))]
        if not links:
            return None
        box = edit_box(self.mask(index), self._target.subject)
        # Each key view resamples the one before, so only the sharpest filter keeps a long clip crisp.
        coat = self._warped(links[0], box, cv2.INTER_LANCZOS4)
        settled = self._at_pixels(links[0], links[0].trust, box)
        for link in links[1:]:
            trust = self._at_pixels(link, link.trust, box)
            settled = trust + settled * (1 - trust)
            coat = _mixed(coat, self._warped(link, box, cv2.INTER_LANCZOS4), (trust + 1e-4) / (settled + 1e-4))
        self._started = index, coat, settled
        # Unsettled pixels get a trace of alpha: they are still the best guess to start from.
        return Layer(box, np.clip(coat.colour, 0, 1), np.maximum(settled, np.float32(0.01)))

    def settle(self, index: int, edit: ViewEdit) -> None:
        if edit.layer is None:
            return
        subject, box = self._target.subject, edit.layer.box
        tracked, edited = self.mask(index)[box.slices], edit.mask[box.slices]
        solid = (edit.layer.alpha > 0.99) & shrink(edited, 1)
        solid = solid if solid.any() else edited
        unchanged = np.abs(edit.layer.colour - self._target.views.crop(index, box)).max(-1) < _SAME_LEVEL
        spared = grow(shrink(unchanged & solid, 2), 2)
        coat = _Coat(box, fill(edit.layer.colour, solid), _reach(edited, tracked, spared, solid))
        only_carried = not (subject.reference or subject.edit_prompt or index in self._target.painted)
        if self._started and self._started[0] == index:
            _, before, settled = self._started
            # An editor may have nudged settled pixels, which would show as a pop.
            coat = _mixed(coat, before, settled)
            if only_carried:
                coat = _Coat(box, coat.colour, before.reach)
        elif only_carried and any(
            self._coat(key).is_partial for key in self._target.painted if key in self._coats
        ):
            coat = _Coat(box, coat.colour, np.zeros((*tracked.shape, 3), np.float32))
        planes = coat.colour if coat.reach is None else np.dstack([coat.colour, coat.reach])
        self._coats.put(index, {"box": np.array(box), "planes": planes.astype(np.float16)})

    def carry(self, index: int) -> ViewEdit:
        mask, subject = self.mask(index), self._target.subject
        box = edit_box(mask, subject)
        coat = self._coat_of(index, box)
        if coat is None:
            return ViewEdit(None, mask)
        source, colour = self._target.views.crop(index, box), np.clip(coat.colour, 0, 1)
        if coat.reach is not None:
            colour += coat.reach[..., 2:] * (source - colour)
            tracked = mask[box.slices]
            edited = np.where(
                tracked, coat.reach[..., 0] > 0.5, (coat.reach[..., 1] > 0.5) & grow(tracked, subject.grow)
            )
            mask = reframe(edited, box, Box(0, 0, *mask.shape[::-1]))
        return ViewEdit(matted(box, source, colour, mask[box.slices], subject.feather), mask)

    def _coat_of(self, index: int, box: Box) -> _Coat | None:
        if index in self._keys:
            return self._coat(index) if index in self._coats else None
        entry = self._links.get(index)
        behind, ahead = Link.unpacked(entry, "behind"), Link.unpacked(entry, "ahead")
        if behind is None or behind.key not in self._coats:
            return None
        coat = self._warped(behind, box, cv2.INTER_CUBIC)
        if ahead is None or ahead.trust.max() < 0.01:
            return coat
        return _mixed(coat, self._warped(ahead, box, cv2.INTER_CUBIC), self._at_pixels(ahead, ahead.trust, box))

    def _warped(self, link: Link, box: Box, method: int) -> _Coat:
        """A key view's coat as a frame sees it, in that frame's light."""
        coat = self._coat(link.key)
        offset = np.subtract(box[:2], coat.box[:2], dtype=np.float32)
        places = self._at_pixels(link, link.shift * self._cell + offset, box) + pixel_grid(box.size)
        colour = sample(coat.colour, places, method) * self._at_pixels(link, link.gain, box)[..., None]
        return _Coat(box, colour, None if coat.reach is None else sample(coat.reach, places))

    def _at_pixels(self, link: Link, cells: np.ndarray, box: Box) -> np.ndarray:
        pixels = link.box.times(self._cell)
        outer = pixels.union(box)
        return extended(resize(cells, pixels.size), pixels, outer)[box.within(outer).slices]

    def _read_coat(self, key: int) -> _Coat:
        stored = self._coats.get(key)
        colour, reach = (np.ascontiguousarray(part, np.float32) for part in np.split(stored["planes"], [3], -1))
        return _Coat(Box(*stored["box"].tolist()), colour, reach if reach.size else None)


def _reach(edited: Mask, tracked: Mask, spared: Mask, solid: Mask) -> np.ndarray | None:
    if np.array_equal(edited, tracked) and not spared.any():
        return None
    covered = edited.astype(np.float32)
    # What was added beside the subject stays attached to it, wherever the outline then runs.
    added = grow(edited & ~tracked, 4) & edited
    return np.dstack([fill(covered, tracked), added.astype(np.float32), fill(blur(spared.astype(np.float32), 0.8), shrink(solid, 2))])


def _mixed(first: _Coat, second: _Coat, share: Matte) -> _Coat:
    def mix(one: np.ndarray, two: np.ndarray) -> np.ndarray:
        return one + share[..., None] * (two - one)

    if first.reach is None and second.reach is None:
        return _Coat(first.box, mix(first.colour, second.colour), None)
    subject_alone = np.array([1, 0, 0], np.float32)
    reaches = (subject_alone if coat.reach is None else coat.reach for coat in (first, second))
    return _Coat(first.box, mix(first.colour, second.colour), mix(*reaches))
