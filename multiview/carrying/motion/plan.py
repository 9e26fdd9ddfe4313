"""The plan stage: which frames are key views, and how every frame is linked to them.

A frame's entry on the plan's shelf holds its links. For a key view they are `parent` and `recalled`, whose trust marks
the pixels that it takes over unchanged, and `worn`, for those that it may redraw. For any other frame they are `behind`
and `ahead`, the key views on either side in the order of editing, and the trust of `ahead` is its share of the blend.
"""

from collections import deque
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from editors.base import Matte
from editors.pixels.filters import blur, fill, grow, opened, ramp, sample
from multiview.carrying.carrier import Target
from multiview.carrying.motion.footage import Footage
from multiview.carrying.motion.links import UNSTRAINED, Link, Strain, chain, worn
from multiview.carrying.motion.recall import Memory, recall
from multiview.running.stage_keys import stage_key
from multiview.running.store import Arrays, Shelf

_REMEMBERED = 5
"""Recent key views that a new one may recall; the first of its shot and the last whole one are remembered too."""
_PATIENCE = 4
"""More may be unseen just after a key view, since the next one shows it: twice as much after two frames."""
_NEGLIGIBLE = 0.2
"""At the end of a shot, this fraction of the usual unseen share is not worth one more key view."""


def make_plan(footage: Footage, target: Target) -> tuple[list[list[int]], Shelf]:
    """The key views in chains that don't depend on each other, each in editing order, and every frame's links."""
    seeds = target.painted or (target.anchor,)
    shelf = target.run.store.shelf("plan", footage.key, seeds, target.mends, stage_key("plan", target.run))
    if not all(index in shelf for index in range(len(target.views))):
        shelf.discard("keys")
    stored = shelf.fetch("keys", lambda: _Planner(footage, target, shelf).plan(seeds))
    return [stored["keys"][stored["shots"] == shot].tolist() for shot in np.unique(stored["shots"])], shelf


class _Planner:
    def __init__(self, footage: Footage, target: Target, shelf: Shelf) -> None:
        self._footage, self._shelf, self._run, self._mends = footage, shelf, target.run, target.mends
        self._count, self._settings = len(target.views), target.run.settings.key_views
        self._shot_of: dict[int, int] = {}
        self._shot = self._done = 0
        self._lasting: dict[str, Memory] = {}
        self._recent: deque[Memory] = deque(maxlen=_REMEMBERED)

    def plan(self, seeds: tuple[int, ...]) -> Arrays:
        """Edits spread from the seeds. Between two of them they meet in the middle, and blend there."""
        for seed in seeds:
            self._shot_of[seed] = seed
            self._put(seed, {})
        self._sweep(range(seeds[0], -1, -1))
        for first, second in pairwise(seeds):
            overlap = min(self._settings.longest_gap, max(1, (second - first) // 2))
            left = first + (second - first - overlap) // 2
            right = left + overlap
            joined = all(self._footage.continues(index, index + 1) for index in range(left, right))
            self._sweep(range(first, left + 1 if joined else right), end_on_key=joined)
            self._sweep(range(second, right - 1, -1), end_on_key=joined)
            if joined:
                links = [link for link, _ in chain(self._footage, left, None, range(left + 1, right))]
                self._blend(range(left, right + 1), links, np.ones_like(self._footage.glimpse(right).grey))
        self._sweep(range(seeds[-1], self._count))
        return {"keys": np.array(list(self._shot_of)), "shots": np.array(list(self._shot_of.values()))}

    def _sweep(self, frames: range, end_on_key: bool = False) -> None:
        """Link frames that begin with a seed."""
        footage = self._footage
        self._begin_shot(frames[0])
        strain: Strain | None = None
        if not footage.is_absent(frames[0]):
            self._remember(frames[0])
        while len(frames) > 1:
            if frames[0] in self._shot_of and footage.continues(frames[0], frames[1]):
                reached, strain = self._follow(frames, strain, end_on_key)
                frames = frames[reached:]
                continue
            if footage.is_cut(frames[0], frames[1]):
                self._begin_shot(frames[1])
            frames, strain = frames[1:], None
            if footage.is_absent(frames[0]):
                self._put(frames[0], {})
            else:
                self._add_key(frames[0], None)

    def _follow(self, frames: range, strain: Strain | None, end_on_key: bool) -> tuple[int, Strain | None]:
        """Go from the key view at `frames[0]` to the next one, or to where the subject can't be followed."""
        links: list[Link] = []
        usual_area = np.count_nonzero(self._lasting["whole"].glimpse.mask)
        for step, (link, now) in enumerate(chain(self._footage, frames[0], strain, frames[1:]), 1):
            index, mask = frames[step], self._footage.glimpse(frames[step]).mask
            area = np.count_nonzero(mask)
            # A sliver waits for a key view that shows more, which can be recognised and serves the sliver too.
            unseen = np.count_nonzero((link.trust < 0.5) & mask) / np.sqrt(area * max(area, usual_area))
            is_end = step == len(frames) - 1
            is_last = is_end or not self._footage.continues(index, frames[step + 1])
            if is_last and unseen < _NEGLIGIBLE * self._settings.unseen and not (is_end and end_on_key):
                for each, behind in zip(frames[1:], [*links, link], strict=False):
                    self._put(each, behind.packed("behind"))
                return step, None
            if (
                is_last
                or unseen > self._settings.unseen * (1 + _PATIENCE / step**2)
                or step == self._settings.longest_gap
            ):
                kept = self._add_key(
                    index, link, worn(now, mask) if self._mends == "worn" else float(self._mends == "all")
                )
                self._blend(frames[: step + 1], links, 1 - kept)
                return step, UNSTRAINED + kept[..., None] * (now - UNSTRAINED)
            links.append(link)
        raise AssertionError("the last frame always ends a segment")

    def _add_key(self, index: int, parent: Link | None, is_worn: Matte | float = 0.0) -> Matte:
        """Returns how much of each cell is the parent's edit."""
        glimpse = self._footage.glimpse(index)
        earlier = {each.index: each for each in (*self._lasting.values(), *self._recent)}
        memory = self._remember(index)
        entry: Arrays = {}
        kept = np.zeros_like(glimpse.grey)
        if parent:
            kept, origin = _settled(parent.trust, glimpse.mask), earlier.pop(parent.key)
            born = sample(origin.born, glimpse.places(parent.shift, origin.glimpse), cv2.INTER_NEAREST)
            np.copyto(memory.born, born, where=kept > 0.5)
        # A chart that follows its parent would only have to bend to an older one.
        if not (parent and self._mends == "all") and (found := recall(memory, list(earlier.values()))):
            older = grow((found[1] < memory.born) & glimpse.mask, 3)
            recalled = _settled(found[0].trust, glimpse.mask) * blur(older.astype(np.float32), 0.6)
            np.copyto(memory.born, found[1], where=recalled > 0.5)
            kept *= 1 - recalled
            entry |= replace(found[0], trust=recalled).packed("recalled")
        if parent:
            entry |= replace(parent, trust=kept).packed("worn") if self._mends else {}
            kept = kept * (1 - is_worn)
            entry |= replace(parent, trust=kept).packed("parent")
        self._shot_of[index] = self._shot
        self._put(index, entry)
        return kept

    def _blend(self, frames: range, behind: list[Link], new: Matte) -> None:
        """Link the frames between two key views; `new` is where the second differs from the first.

        Only what is new is ever blended. Everywhere else both key views hold the same texture, and mixing two
        slightly different routes to it would blur it.
        """
        end = self._footage.glimpse(frames[-1])
        backward = chain(self._footage, frames[-1], None, frames[-2:0:-1])
        for step, (ahead, _) in zip(range(len(frames) - 2, 0, -1), backward, strict=True):
            first, progress = behind[step - 1], step / (len(frames) - 1)
            is_new = sample(new, self._footage.glimpse(frames[step]).places(ahead.shift, end))
            weight = progress * (ahead.trust + 0.05)
            share = weight / (weight + (1 - progress) * (first.trust + 0.05))
            if self._mends == "all":
                # Charts don't blur when they are mixed, and the print slides least if it takes its time.
                share = np.full_like(share, progress)
            else:
                share = ramp(share, 0.15, 0.85) * np.maximum(is_new, ramp(first.trust, 0.5, 0.1))
            self._put(frames[step], first.packed("behind") | replace(ahead, trust=blur(share, 1.0)).packed("ahead"))

    def _begin_shot(self, index: int) -> None:
        self._shot, self._lasting = index, {}
        self._recent.clear()

    def _remember(self, index: int) -> Memory:
        glimpse = self._footage.glimpse(index)
        memory = Memory(index, glimpse, np.full_like(glimpse.grey, self._done))
        self._recent.append(memory)
        self._lasting.setdefault("first", memory)
        # Slivers of a subject that is going behind something must not crowd out the last full sight of it.
        if glimpse.mask.sum() >= 0.9 * self._lasting.get("whole", memory).glimpse.mask.sum():
            self._lasting["whole"] = memory
        return memory

    def _put(self, index: int, entry: Arrays) -> None:
        self._shelf.put(index, entry)
        self._done += 1
        self._run.progress.advance("plan", self._done, self._count)


def _settled(trust: Matte, mask: np.ndarray) -> Matte:
    """Trust as a decision, without crumbs too small to be worth keeping, and with a soft edge."""
    crumb = max(2.0, np.sqrt(np.count_nonzero(mask)) / 20)
    # Patching pinholes, key view after key view, would turn a pattern into gravel.
    trust = fill(trust, mask)
    sure = (blur(trust, crumb / 2) > 0.62) & (trust > 0.02)
    return blur(opened(sure, crumb, margin=-1).astype(np.float32), 0.6)
