"""A subject whose edit is a decal, or parts of its key frames. It needs no editor and has no key views of its own."""

from bisect import bisect
from functools import lru_cache, reduce
from typing import Self

import numpy as np

from editors.base import Look, Mask
from editors.pixels.filters import blur, grow, resize, size_of
from multiview.decals.painted import is_painted_in_part, stickers_of
from multiview.decals.placing import placed_decal
from multiview.decals.sights import Follow, Sight, Sights, Site, pixels_of
from multiview.decals.sticker import Sticker
from multiview.editing.finishing import Finisher
from multiview.editing.paintings import Paintings
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.passes import Passes, st_map
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track
from multiview.surfaces.agreeing import Agree, Agreed


class Stuck:
    """Until `followed` is called, only its key views can be had."""

    def __init__(self, views: Views, subject: Subject, run: Run) -> None:
        self.subject, self._views, self._run = subject, views, run
        self._paint = lru_cache(1)(Paintings(views, subject, run).paint)
        if subject.decal:
            self._stickers = {views.index_of(subject.at): [placed_decal(views, subject, run)]}
        else:
            keys = [views.index_of(at) for at, _ in subject.keyframe]
            self._stickers = {key: stickers_of(views, key, self._paint(key)) for key in keys}
        self.anchor, self.keys = next(iter(self._stickers)), sorted(self._stickers)
        self._selected = select_all(views, subject, run) if subject.is_selected or subject.invert else {}
        self._masks: Masks | None = None
        self._sights: dict[int, list[Sights]] = {}
        self._kept = Agreed(views, subject, self._selected, run)
        self._finisher = Finisher(views, subject, None, self._kept, subject.strength, run)

    @classmethod
    def of(cls, views: Views, subject: Subject, run: Run) -> "Stuck | None":
        """None if the subject needs an editor."""
        is_painted = subject.keyframe and run.settings.only_paintings_guide(subject) and not subject.start_from
        if subject.decal or (is_painted and is_painted_in_part(views, subject, Paintings(views, subject, run), run)):
            return cls(views, subject, run)
        return None

    @property
    def places(self) -> list[Site]:
        return [each.place for stickers in self._stickers.values() for each in stickers]

    def followed(self, follow: Follow, in_time: bool = True, agree: Agree | None = None) -> Self:
        """Find it in every view. Key frames `in_time` each hold only as far as the next."""
        self._in_time, count = in_time, len(self._views)
        for before, key, after in zip([-1, *self.keys], self.keys, [*self.keys[1:], count], strict=False):
            span = range(before + 1, after) if in_time else range(count)
            self._sights[key] = [follow(each.place, span) for each in self._stickers[key]]
        if self._selected:
            self._masks = track(self._views, self.subject, self._selected, self._run)
        self._kept.follow(agree)
        self._run.looks.append((Look(), False))
        self._run.key_views.update(self.keys)
        return self

    def view(self, index: int) -> ViewEdit:
        return self.passes(index)[0]

    def passes(self, index: int) -> tuple[ViewEdit, Passes]:
        whole = Box(0, 0, *self._views.size(index))
        passes = self._own(index) if index in self._stickers else self._between(index)
        if (layer := passes.layer) is None or layer.box.is_empty:
            return ViewEdit(None, np.zeros(whole.size[::-1], bool)), Passes(None)
        if (allowed := self._allowed(index)) is not None:
            inside = resize(grow(allowed[layer.box.slices], self.subject.grow), size_of(layer.alpha))
            soft = np.maximum(blur(inside.astype(np.float32), self.subject.feather / 2), inside)
            layer = Layer(layer.box, layer.colour, layer.alpha * soft)
        region = reframe(resize(layer.alpha > 0.5, layer.box.size), layer.box, whole)
        edit = self._finisher.finish(index, ViewEdit(layer, region), is_matted=True)
        return edit, passes._replace(layer=edit.layer)

    def _allowed(self, index: int) -> Mask | None:
        if self._masks is not None:
            return self._masks[index]
        return self._selected[index] ^ self.subject.invert if index in self._selected else None

    def _own(self, key: int) -> Passes:
        if not self.subject.decal:
            paint = self._paint(key)
            places = pixels_of(paint.box, paint.box.size) + 0.5 if not paint.box.is_empty else paint.colour[..., :2]
            return Passes(paint, st=st_map(places, self._views.size(key), paint.alpha > 0))
        (sticker,) = self._stickers[key]
        sight = self._sights[key][0](key) if len(self._views) > 1 and self._sights else None
        return sticker.shown(self._views, key, sight or self._at_rest(sticker), 0)

    def _at_rest(self, sticker: Sticker) -> Sight:
        box = sticker.place.box.padded(2).clipped(self._views.size(sticker.place.key))
        size = size_of(self._views.working_crop(sticker.place.key, box))
        return Sight(box, pixels_of(box, size), np.ones(size[::-1], np.float32))

    def _between(self, index: int) -> Passes:
        """The key views on either side, each the more the nearer it is."""
        after = bisect(self.keys, index)
        keys = self.keys[max(after - 1, 0) : after + 1] if self._in_time else self.keys
        shown = {key: self._shown(key, index) for key in keys}
        # One that has lost all its paint leaves the view to the others. One that has none takes paint away.
        weights = {key: 1 / abs(index - key) for key in keys if shown[key] or not self._stickers[key]}
        parts = [(each, weight / sum(weights.values())) for key, weight in weights.items() for each in shown[key]]
        if len(parts) == 1 and parts[0][1] == 1:
            return parts[0][0]
        return _summed(parts, self._in_time) if parts else Passes(None)

    def _shown(self, key: int, index: int) -> list[Passes]:
        shown = []
        for sticker, sights in zip(self._stickers[key], self._sights[key], strict=True):
            if sight := sights(index):
                own = None if sticker.light else sights(key)
                shown.append(sticker.shown(self._views, index, sight, float(np.hypot(*own.smear)) if own else 0))
        return shown


def _summed(parts: list[tuple[Passes, float]], dissolves: bool) -> Passes:
    """Painted parts by their weights. Unless they dissolve, what any of them shows is there in full."""
    layers = [each.layer for each, _ in parts if each.layer]
    box = reduce(Box.union, (layer.box for layer in layers))
    colour, st = (np.zeros((*box.size[::-1], 3), np.float32) for _ in range(2))
    total, most, fullest = (np.zeros(box.size[::-1], np.float32) for _ in range(3))
    for layer, (passes, weight) in zip(layers, parts, strict=True):
        window, share = layer.box.within(box).slices, weight * layer.alpha
        assert passes.st is not None
        colour[window] += share[..., None] * layer.colour
        np.copyto(st[window], passes.st, where=(share > most[window])[..., None])
        total[window] += share
        most[window], fullest[window] = np.maximum(most[window], share), np.maximum(fullest[window], layer.alpha)
    colour /= np.maximum(total, 1e-6)[..., None]
    return Passes(Layer(box, colour, np.minimum(total, 1) if dissolves else fullest), st=st)
