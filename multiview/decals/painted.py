"""Key frames that are painted in part, such as with a logo: each part is a sticker."""

import cv2
import numpy as np

from editors.base import Mask
from editors.pixels.filters import blur, grow, resize, scaled, shrink, size_of
from multiview.decals.artwork import Artwork
from multiview.decals.sights import Site
from multiview.decals.sticker import Backing, Sticker
from multiview.editing.paintings import Paintings
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer
from multiview.pictures.views import Frame, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track

_OF_THE_VIEW = 0.03, 0.3
"""Paint on less of a view than the first is a part unless it has a thing's outline. On more than the second, never."""
_OF_THE_SUBJECT = 0.1, 0.5
"""Paint on less of a subject than the first is a part, and up to the second if it has no thing's outline."""
_OUTLINED = 1.5
"""How many times steeper the view is along a thing's outline than beside it."""
_TOGETHER = 0.015
"""Strokes within twice this share of the view's width, such as a word's letters, move as one."""
_MOST_PARTS = 16


def is_painted_in_part(views: Views, subject: Subject, paintings: Paintings, run: Run) -> bool:
    """Otherwise a whole thing is painted, and what turns into view of it must be filled in."""
    regions = {index: region for index in paintings.paths if (region := _region(views, paintings, index)).any()}
    if not regions or (subject.invert and not subject.is_selected):
        return False
    if subject.is_selected:
        selected = select_all(views, subject, run)
        is_known = selected.keys() >= regions.keys()
        masks = {i: mask ^ subject.invert for i, mask in selected.items()} if is_known else None
        found = masks or track(views, subject, selected, run)
        return all(_is_part_of(found[index], region, views.frame(index)) for index, region in regions.items())
    if len(views) == 1:
        return True
    largest = max(region.mean() for region in regions.values())
    if largest > _OF_THE_VIEW[1]:
        return False
    if largest < _OF_THE_VIEW[0] and not any(_is_outlined(each, views.frame(i)) for i, each in regions.items()):
        return True
    index, thing = next(iter(select_all(views, subject, run).items()))
    return bool(thing.all()) or not _is_outlined(thing, views.frame(index))


def stickers_of(views: Views, index: int, paint: Layer) -> list[Sticker]:
    size, region = views.size(index), paint.alpha > 0
    gap = _TOGETHER * max(size)
    while (parts := cv2.connectedComponents(grow(region, gap).view(np.uint8)))[0] > _MOST_PARTS + 1:
        gap = 2 * gap + 1
    stickers = []
    for number in range(1, parts[0]):
        own = region & (parts[1] == number)
        inner = Box.around(own).padded(2).clipped(paint.box.size)
        box = Box(*np.add(inner, 2 * paint.box[:2]).tolist())
        # All between the strokes is taken to be the surface that they are on.
        hull = cv2.convexHull(cv2.findNonZero(own[inner.slices].view(np.uint8)))
        place = Site(index, box, cv2.fillConvexPoly(np.zeros(box.size[::-1], np.uint8), hull, 1) > 0)
        artwork = Artwork(paint.colour[inner.slices], (paint.alpha * own)[inner.slices])
        to_artwork = np.array([[1, 0, 0.5 - box.x0], [0, 1, 0.5 - box.y0], [0, 0, 1]])
        stickers.append(Sticker(place, artwork, to_artwork, Backing.of(views, place)))
    return stickers


def _region(views: Views, paintings: Paintings, index: int) -> Mask:
    paint = paintings.paint(index)
    return reframe(paint.alpha > 0, paint.box, Box(0, 0, *views.size(index)))


def _is_part_of(subject: Mask, region: Mask, frame: Frame) -> bool:
    share = float(region[subject].mean()) if subject.any() else 0
    return share < _OF_THE_SUBJECT[0] or (share < _OF_THE_SUBJECT[1] and not _is_outlined(region, frame))


def _is_outlined(region: Mask, frame: Frame) -> bool:
    """Whether the view itself has an edge along most of the region's outline."""
    box = Box.around(region)
    box = box.padded(max(box.size) // 8 + 12).clipped(size_of(region))
    size = scaled(box.size, min(1, 320 / max(box.size)))
    inside, picture = resize(region[box.slices], size), blur(resize(frame[box.slices], size).astype(np.float32), 1)
    slope = np.linalg.norm(np.dstack(np.gradient(picture, axis=(0, 1))), axis=-1)
    steepest = cv2.dilate(slope, np.ones((5, 5), np.uint8))
    outline = inside & ~shrink(inside, 1)
    beside = grow(outline, 10) & ~grow(outline, 5)
    return bool(beside.any()) and bool(np.median(steepest[outline]) > _OUTLINED * np.median(steepest[beside]) + 1)
