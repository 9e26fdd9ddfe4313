"""From a box, points, a mask, words or nothing at all to the subject's mask in one view."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from editors.base import Mask, Picture
from editors.errors import VisCtrlError
from editors.pixels.filters import blur, grow, opened, overlap, resize, shrink, size_of
from multiview import models
from multiview.pictures.geometry import Box, pack_mask, reframe, unpack_mask, without_specks, working_size
from multiview.pictures.views import Frame, PictureFile, Views
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.settings import Hint, Subject
from multiview.subjects.scenery import to_the_skyline

_VISIBLE_CHANGE = 0.04
"""More than the noise that saving a frame as JPEG adds."""
_SPOT = 3
"""A radius in pixels."""
_SLIVER = 2
"""Half a width in pixels."""


def select(views: Views, subject: Subject, run: Run) -> tuple[int, Mask]:
    """The view that the selection refers to, and the subject's mask in it, before `invert`."""
    index, mask = next(iter(select_all(views, subject, run).items()))
    return index, mask


def select_all(views: Views, subject: Subject, run: Run) -> dict[int, Mask]:
    """The subject in every view where the user pointed all of it out; the anchor comes first."""
    with run.stage("select"):
        hints, amended = hints_by_view(views, subject), amended_views(views, subject)
        hints = {index: hint for index, hint in hints.items() if index not in amended}
        if subject.subject and not (subject.box or subject.mask):
            index = views.index_of(subject.at)
            box = _box_from_words(views.frame(index), subject.subject, run)
            hints = {index: hints.pop(index, Hint()).model_copy(update={"box": box})} | hints
        if not hints:
            index, mask = _unaided(views, subject, run)
            chosen = {index: mask}
        else:
            chosen = {index: _from_hint(views, index, hint, run) for index, hint in hints.items()}
    has_every_mask = subject.mask is not None and run.files.has_one_per_view(subject.mask)
    if not has_every_mask and not any(mask.any() for mask in chosen.values()):
        name = next(iter(chosen))
        raise VisCtrlError(f"No subject was found in view {name}. Point it out with --box, --point or --mask.")
    return chosen


def amended_views(views: Views, subject: Subject) -> list[int]:
    """Those whose clicks amend what was tracked. Clicks in the anchor, or beside a box or a mask, select."""
    hints = hints_by_view(views, subject)
    if subject.subject or subject.box or subject.point or subject.exclude or subject.mask:
        anchor: int | None = views.index_of(subject.at)
    else:
        anchor = next((index for index, hint in hints.items() if hint.box or hint.point or hint.mask), None)
    return [index for index, hint in hints.items() if index != anchor and not (hint.box or hint.mask)]


def hints_by_view(views: Views, subject: Subject) -> dict[int, Hint]:
    """The user's selections and corrections; several on one view count as one."""
    hints: dict[int, Hint] = {}
    for hint in (subject, *subject.corrections):
        if hint.box or hint.point or hint.exclude or hint.mask:
            index = views.index_of(hint.at)
            earlier = hints.get(index, Hint())
            hints[index] = Hint(
                box=hint.box or earlier.box,
                mask=hint.mask or earlier.mask,
                point=earlier.point + hint.point,
                exclude=earlier.exclude + hint.exclude,
            )
    return hints


def read_mask(path: PictureFile, size: tuple[int, int], run: Run) -> Mask:
    return fitted(run.files.mask(path), size, path)


def fitted(values: np.ndarray, size: tuple[int, int], path: PictureFile) -> np.ndarray:
    """A user's picture or mask at its view's size. Another resolution is fine; another shape is a mistake."""
    width, height = size_of(values)
    if abs(width * size[1] / height - size[0]) > 1 + 0.01 * size[0]:
        raise VisCtrlError(f"{path} is {width}x{height}, but its picture is {size[0]}x{size[1]}. Make them match.")
    return resize(values, size, cv2.INTER_CUBIC)


def painted_region(source: Picture, painted: Picture) -> Mask:
    """Where a user's version of a view differs from it."""
    changed = blur(np.abs(painted - source).max(-1), 1.0) > _VISIBLE_CHANGE
    # Paint matches what is under it here and there, by chance.
    gap = max(2, 0.01 * max(changed.shape))
    return changed | shrink(grow(changed, gap), gap)


def prominent(frame: Frame, run: Run) -> Mask:
    def find() -> Mask:
        from multiview.finders.prominent import prominent_subject

        return prominent_subject(_reduced(frame), models.dino(run), models.segmenter(run))

    return _remembered(frame, "prominent", find, run)


def part(frame: Frame, subject: Mask, point: tuple[float, float], run: Run) -> Mask:
    """What a click on a subject, or on something before it, means to keep."""
    mask = _part_at(frame, subject, point, run)
    if not mask.any():
        place = f"{point[0]:g} {point[1]:g}"
        raise VisCtrlError(f"At {place} there is no part to tell from the subject. Move --keep, or give --keep-mask.")
    return mask


def clicked_parts(frame: Frame, mask: Mask, hint: Hint, run: Run) -> Iterator[tuple[Mask, bool]]:
    """The part under each click that the mask does not obey yet, and whether it is to be added."""
    size = size_of(mask)
    wanted = [_pixel(point, size) for point in hint.point]
    for point, pixel in zip(hint.point, wanted, strict=True):
        if not mask[pixel]:
            found = _part_at(frame, mask, point, run)
            found = (found if found[pixel] else from_prompt(frame, Hint(point=(point,)), run)) | _spot(pixel, size)
            mask = mask | found
            yield found, True
    for point in hint.exclude:
        if mask[pixel := _pixel(point, size)]:
            piece = _piece(mask, pixel)
            # A piece apart from all that was clicked as the subject is another thing, and goes whole.
            is_other = wanted and not any(piece[each] for each in wanted)
            found = piece if is_other else _part_at(frame, mask, point, run)
            found = _spot(pixel, size) | (found & (not any(found[each] for each in wanted)))
            mask = without(mask, found)
            yield found, False


def obeying(frame: Frame, mask: Mask, hint: Hint, run: Run) -> Mask:
    """The mask, with the hint's points in it and those that it excludes out of it."""
    for found, adds in clicked_parts(frame, mask, hint, run):
        mask = mask | found if adds else without(mask, found)
    return mask


def without(mask: Mask, taken: Mask) -> Mask:
    """Two outlines of one thing never quite agree, so the slivers that would be left around it go too."""
    rest, box = mask & ~taken, Box.around(taken)
    if not box.is_empty:
        window = box.padded(6 * _SLIVER).clipped(size_of(mask)).slices
        solid = opened(rest[window], _SLIVER, margin=1)
        rest[window] &= solid | ~grow(taken[window], 2 * _SLIVER)
    return rest


def _part_at(frame: Frame, subject: Mask, point: tuple[float, float], run: Run) -> Mask:
    def find() -> Mask:
        from multiview.finders.parts import part_at

        shown = _reduced(frame)
        (local,) = _moved(Hint(point=(point,)), Box(0, 0, *size_of(frame)), size_of(shown)).point
        return part_at(shown, resize(subject, size_of(shown)), local, models.segmenter(run))

    with run.stage("select"):
        return _remembered(frame, ("part", subject, point), find, run)


def _pixel(point: tuple[float, float], size: tuple[int, int]) -> tuple[int, int]:
    return min(int(point[1]), size[1] - 1), min(int(point[0]), size[0] - 1)


def _spot(pixel: tuple[int, int], size: tuple[int, int]) -> Mask:
    """What a click means at the least."""
    return cv2.circle(np.zeros(size[::-1], np.uint8), pixel[::-1], _SPOT, 1, cv2.FILLED).view(bool)


def _piece(mask: Mask, pixel: tuple[int, int]) -> Mask:
    return cv2.floodFill(mask.astype(np.uint8), None, pixel[::-1], 2, flags=8)[1] == 2


def _reduced(frame: Frame) -> Frame:
    return resize(frame, working_size(size_of(frame)))


def _remembered(frame: Frame, question: object, find: Callable[[], Mask], run: Run) -> Mask:
    """`find` may answer at a lower resolution than the frame's."""
    shelf = run.store.shelf("select", frame, question, stage_key("select", run))
    return unpack_mask(shelf.fetch("mask", lambda: pack_mask(resize(without_specks(find()), size_of(frame)))))


def _box_from_words(frame: Frame, words: str, run: Run) -> tuple[float, ...]:
    from multiview.finders.words import find_box

    shown = _reduced(frame)
    box = find_box(shown, words, models.detector(run))
    if box is None:
        raise VisCtrlError(f"No '{words}' was found in the picture. Try other words, another --at, or --box.")
    return box if shown is frame else _moved(Hint(box=box), Box(0, 0, *size_of(shown)), size_of(frame)).box or box


def _unaided(views: Views, subject: Subject, run: Run) -> tuple[int, Mask]:
    if subject.keyframe:
        at, path = subject.keyframe[0]
        index = views.index_of(at)
        return index, _painted_subject(views, index, path, run)
    index = views.index_of(subject.at)
    if run.settings.editor_for(subject).traits.finds_subject and not subject.invert:
        return index, np.ones(views.size(index)[::-1], bool)
    return index, prominent(views.frame(index), run)


def _painted_subject(views: Views, index: int, path: PictureFile, run: Run) -> Mask:
    """The object that the user painted over or, if the paint is on no one object, the whole picture."""
    frame = views.frame(index)
    painted = fitted(run.files.picture(path, views)[0], size_of(frame), path)
    region = without_specks(painted_region(frame * np.float32(1 / 255), painted))
    if not region.any():
        raise VisCtrlError(f"{path} is the same as its view. Give --keyframe the version that you painted.")
    if region.mean() < 0.6:
        mask = from_prompt(frame, Hint(box=Box.around(region)), run)
        if overlap(mask, region) > 0.6:
            return mask
    return np.ones_like(region)


def _from_hint(views: Views, index: int, hint: Hint, run: Run) -> Mask:
    if hint.mask:
        path = run.files.matching(hint.mask, views)[index] if run.files.has_one_per_view(hint.mask) else hint.mask
        mask = read_mask(path, views.size(index), run)
        return obeying(views.frame(index), mask, hint, run) if hint.point or hint.exclude else mask
    if not (hint.box or hint.point):
        raise VisCtrlError(f"View {index} has only points to exclude. Add a point on the subject or a box around it.")
    return from_prompt(views.frame(index), hint, run)


def from_prompt(frame: Frame, hint: Hint, run: Run) -> Mask:
    def find() -> Mask:
        whole = window = Box(0, 0, *size_of(frame))
        if hint.box:
            # SAM draws a small subject better when it is shown little else.
            box = Box(*(round(edge) for edge in hint.box))
            for x, y in hint.point + hint.exclude:
                box = box.union(Box(int(x), int(y), int(x) + 1, int(y) + 1))
            window = box.padded(max(32, max(box.size) // 4)).intersection(whole)
        shown = _reduced(frame[window.slices])
        local = _moved(hint, window, size_of(shown))
        candidates = models.segmenter(run).candidates(shown, local.box, local.point, local.exclude)
        best = max(candidates, key=lambda each: each[1] + _fit(each[0], local))[0]
        return to_the_skyline(frame, reframe(resize(best, window.size), window, whole))

    mask = _remembered(frame, hint, find, run)
    return obeying(frame, mask, hint, run) if hint.exclude else mask


def _moved(hint: Hint, window: Box, size: tuple[int, int]) -> Hint:
    """The box and points in the pixels of a window that is shown at this size."""
    across, down = size[0] / window.size[0], size[1] / window.size[1]

    def place(x: float, y: float) -> tuple[float, float]:
        return (x - window.x0) * across, (y - window.y0) * down

    box = hint.box and (*place(*hint.box[:2]), *place(*hint.box[2:]))
    on, off = (tuple(place(*point) for point in each) for each in (hint.point, hint.exclude))
    return hint.model_copy(update={"box": box, "point": on, "exclude": off})


def _fit(mask: Mask, hint: Hint) -> float:
    """How well a candidate obeys the prompt; SAM's own confidence often favours a part of the subject."""
    wanted = [(point, True) for point in hint.point] + [(point, False) for point in hint.exclude]
    disobeyed = sum(mask[_pixel(point, size_of(mask))] != on for point, on in wanted)
    if not hint.box:
        return -disobeyed
    drawn, found = Box(*(round(edge) for edge in hint.box)), Box.around(without_specks(mask))
    return math.prod(drawn.intersection(found).size) / max(1, math.prod(drawn.union(found).size)) - disobeyed
