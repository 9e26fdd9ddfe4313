"""The track stage: a subject's mask in every view."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from editors.base import Mask
from editors.errors import VisCtrlError
from editors.pixels.filters import resize, size_of
from multiview import models
from multiview.finders.leaps import Leaps, Sight
from multiview.pictures.geometry import Box, pack_mask, unpack_mask
from multiview.pictures.views import Frame, Masks, Views
from multiview.running.run import Run
from multiview.running.stage_keys import pictures_key, stage_key
from multiview.running.store import Shelf, digest
from multiview.settings import Subject
from multiview.subjects.amending import Amended
from multiview.subjects.cuts import is_cut, thumbnail
from multiview.subjects.scenery import to_the_skyline
from multiview.subjects.selection import amended_views, hints_by_view, read_mask, select_all

SEGMENT = 48
"""Views followed by one tracker. A segment starts from stored masks alone, so a resumed job equals an unbroken one."""
_SUDDEN = 1.25
"""How much a mask must grow from one view to the next to be followed back."""
_LOOK_BACK = 6
_SAME_SUBJECT = 0.74
"""The least cosine between mean DINOv2 tokens at which something seen after a cut is taken for the subject.
A cow or a horse scores up to 0.7 against a camel; one animal seen from two sides scores 0.8 or more."""


@dataclass(frozen=True)
class LazyMasks:
    key: str
    count: int
    read: Callable[[int], Mask]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int, /) -> Mask:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.read(index)


def track(views: Views, subject: Subject, selected: dict[int, Mask], run: Run) -> Masks:
    """The region to edit in every view, from the subject's mask in the selected ones and from its corrections."""
    masks = _subject_masks(views, subject, selected, run)
    if clicked := amended_views(views, subject):
        masks = _amended_masks(views, subject, clicked, masks, run)
    if subject.invert:
        return LazyMasks(digest((masks.key, "inverted")), len(views), lambda index: ~masks[index])
    return masks


def mask_in(views: Views, subject: Subject, index: int, run: Run) -> Mask:
    """What `track` gives for one view of a subject that has no mask folder. Only the way there is followed."""
    follow = partial(_Trail, views, run=run, shows_progress=True)
    selected, clicked = select_all(views, subject, run), amended_views(views, subject)
    tracked = _subject_masks(views, subject, selected, run).__getitem__ if _is_whole(selected) else follow(selected)
    return (Amended(views, subject, clicked, tracked, follow, run) if clicked else tracked)(index) ^ subject.invert


def _amended_masks(views: Views, subject: Subject, clicked: list[int], tracked: Masks, run: Run) -> Masks:
    hints = list(hints_by_view(views, subject).items())
    clicks = [(index, hint.point, hint.exclude, index in clicked) for index, hint in hints]
    shelf = run.store.shelf("track", views.fingerprint, tracked.key, clicks, stage_key("track", run))
    if missing := [index for index in range(len(views)) if index not in shelf]:
        with run.stage("track"):
            amended = Amended(views, subject, clicked, tracked.__getitem__, partial(_Trail, views, run=run), run)
            for index in run.counting("track", missing, len(missing)):
                shelf.put(index, pack_mask(amended(index)))
    return _stored(shelf, len(views))


def _is_whole(selected: dict[int, Mask]) -> bool:
    return all(mask.all() for mask in selected.values())


def _subject_masks(views: Views, subject: Subject, selected: dict[int, Mask], run: Run) -> Masks:
    if subject.mask and run.files.has_one_per_view(subject.mask):
        paths = run.files.matching(subject.mask, views)

        def read(index: int) -> Mask:
            return selected[index] if index in selected else read_mask(paths[index], views.size(index), run)

        if not any(read(index).any() for index in range(len(views))):
            raise VisCtrlError(f"All masks in {subject.mask} are empty. Paint the subject white in them.")
        return LazyMasks(digest((pictures_key(paths), selected)), len(views), read)
    if _is_whole(selected):
        return LazyMasks("whole", len(views), lambda index: np.ones(views.size(index)[::-1], bool))
    trail = _Trail(views, selected, run)
    if len(views) > len(selected):
        with run.stage("track"):
            for _ in run.counting("track", trail.following(), len(views) - len(selected)):
                pass
    return _stored(trail.shelf, len(views))


def _stored(shelf: Shelf, count: int) -> Masks:
    # Tracking anew can move a pixel, and later stages' stored work must not then be taken for these masks'.
    key = digest([digest(shelf.get(index)) for index in range(count)])
    return LazyMasks(key, count, lambda index: unpack_mask(shelf.get(index)))


class _Trail:
    """Back from the first selection, and on from each to the next. An empty selection says that the subject is gone."""

    def __init__(self, views: Views, selected: dict[int, Mask], run: Run, shows_progress: bool = False) -> None:
        """`shows_progress` is for a trail that is not followed inside other work that counts its own."""
        self._views, self._run, self._shows_progress = views, run, shows_progress
        self.shelf = run.store.shelf("track", views.fingerprint, selected, stage_key("track", run))
        for index, mask in selected.items():
            self.shelf.put(index, pack_mask(mask))
        marks = sorted(selected)
        self._legs = [(marks[0], range(marks[0] - 1, -1, -1))]
        self._legs += [(mark, range(mark + 1, stop)) for mark, stop in pairwise([*marks, len(views)])]
        self._known = set(selected)

    def __call__(self, index: int) -> Mask:
        if index not in self._known:
            mark, leg = next(each for each in self._legs if index in each[1])
            way = leg[: (leg.index(index) // SEGMENT + 1) * SEGMENT]
            steps = self._along(mark, way)
            self._known.update(self._run.counting("track", steps, len(way)) if self._shows_progress else steps)
        return unpack_mask(self.shelf.get(index))

    def following(self) -> Iterator[int]:
        for mark, leg in self._legs:
            yield from self._along(mark, leg)

    def _along(self, mark: int, leg: range) -> Iterator[int]:
        views, shelf, run = self._views, self.shelf, self._run
        for first in range(0, len(leg), SEGMENT):
            segment = leg[first : first + SEGMENT]
            finished = f"from-{segment[0]}"
            if segment[0] in self._known or all(name in shelf for name in (finished, *segment)):
                yield from segment
                continue
            shelf.discard(finished)
            for index, (mask, in_doubt) in zip(segment, _follow(views, mark, segment, shelf, run), strict=True):
                shelf.put(index, pack_mask(mask) | {"in_doubt": np.array(in_doubt)})
                yield index
            _look_back(views, segment, shelf, run)
            shelf.put(finished, {})


def _follow(views: Views, mark: int, segment: range, shelf: Shelf, run: Run) -> Iterator[tuple[Mask, bool]]:
    """Each view's mask, and whether the subject has yet to be found again after a cut."""
    previous = segment.start - segment.step
    seen = {index: (views.frame(index), unpack_mask(shelf.get(index))) for index in (mark, previous)}
    if not seen[mark][1].any():
        yield from ((np.zeros(views.size(index)[::-1], bool), False) for index in segment)
        return
    follower = _follower([each for each in seen.values() if each[1].any()], run)
    before, in_doubt = seen[previous][0], bool(shelf.get(previous).get("in_doubt"))
    likeness = None
    while segment:
        frames = [views.frame(index) for index in segment[: follower.reach]]
        cuts = [is_cut(*pair) for pair in pairwise(map(thumbnail, [before, *frames]))]
        in_doubt = in_doubt or cuts[0]
        if in_doubt:
            follower.forget()
        frames = frames[:1] if in_doubt or any(cuts) else frames
        for frame, found in zip(frames, follower.follow(frames), strict=True):
            mask = to_the_skyline(frame, found)
            # In a new shot SAM readily settles on something else.
            if in_doubt and mask.any():
                likeness = _appearance(*seen[mark], run) if likeness is None else likeness
                in_doubt = float(_appearance(frame, mask, run) @ likeness) < _SAME_SUBJECT
            yield np.zeros_like(mask) if in_doubt else mask, in_doubt
        before, segment = frames[-1], segment[len(frames) :]


def _follower(known: list[Sight], run: Run) -> Leaps:
    from multiview.finders.follower import Follower

    return Leaps(Follower(models.tracker(run), known), known)


def _look_back(views: Views, segment: range, shelf: Shelf, run: Run) -> None:
    """SAM is late to notice a part that comes out from behind something. Once it has, it can follow that part back."""
    areas = [np.count_nonzero(unpack_mask(shelf.get(index))) for index in segment]
    for place in range(1, len(segment)):
        if areas[place] <= _SUDDEN * areas[place - 1]:
            continue
        later = views.frame(segment[place])
        follower = _follower([(later, unpack_mask(shelf.get(segment[place])))], run)
        for index in segment[:place][::-1][:_LOOK_BACK]:
            frame, stored = views.frame(index), shelf.get(index)
            if stored["in_doubt"] or is_cut(thumbnail(frame), thumbnail(later)):
                break
            mask, (found,) = unpack_mask(stored), follower.follow([frame])
            if np.count_nonzero(found & ~mask) <= 0.08 * np.count_nonzero(found):
                break
            shelf.put(index, stored | pack_mask(mask | found))
            later = frame


def _appearance(frame: Frame, mask: Mask, run: Run) -> np.ndarray:
    box = Box.around(mask).padded(8).clipped(size_of(frame))
    tokens = models.dino(run).tokens(frame[box.slices] * np.float32(1 / 255), 256)
    mean = np.einsum("yx,yxc->c", resize(mask[box.slices].astype(np.float32), size_of(tokens)), tokens)
    return mean / np.linalg.norm(mean)
