"""Where each point of a view is in the view at `at`, found by carrying that view's coordinates as paint."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from editors.pixels.filters import size_of
from multiview.carrying.carrier import Carrier, Target
from multiview.decals.sights import pixels_of, values_at
from multiview.pictures.geometry import reframe
from multiview.pictures.layers import Layer, ViewEdit
from multiview.pictures.matting import edit_box
from multiview.pictures.passes import st_map

_OFFSET = np.array([8, 8, 0], np.float32)
"""Added while they are carried: small values would be stored as colours are, in few bits."""


class Coordinates:
    def __init__(self, target: Target, make_carrier: Callable[[Target], Carrier]) -> None:
        self._anchor, self._size = target.anchor, target.views.size(target.anchor)
        if len(target.views) == 1:
            return
        run = replace(target.run, settings=target.run.settings.replace(every_view=False))
        subject = target.subject.model_copy(update={"start_from": None, "keyframe": ()})
        self._carrier = carrier = make_carrier(replace(target, subject=subject, painted=(), run=run, is_paint=True))
        for key in carrier.plan():
            mask = carrier.mask(key)
            box, start = edit_box(mask, subject), carrier.start(key)
            if not mask.any():
                carrier.settle(key, ViewEdit(None, mask))
                continue
            if key == self._anchor or start is None:
                known = np.full(box.size[::-1], key == self._anchor, np.float32)
                planes = np.dstack([pixels_of(box, box.size), known]) + _OFFSET
            else:
                planes = reframe(start.picture, start.box, box)
                # What turns into view has only a guess at its place.
                planes[..., 2] *= reframe(start.settled | start.worn, start.box, box)
            carrier.settle(key, ViewEdit(Layer(box, planes, mask[box.slices].astype(np.float32)), mask))

    def st(self, index: int, layer: Layer) -> np.ndarray | None:
        """The STMap under a view's layer."""
        places = pixels_of(layer.box, size_of(layer.alpha))
        if index == self._anchor:
            return st_map(places + 0.5, self._size, layer.alpha > 0)
        if (carried := self._carrier.carry(index).layer) is None:
            return None
        planes = values_at(carried.colour, carried.box, places) - _OFFSET
        return st_map(planes[..., :2] + 0.5, self._size, (planes[..., 2] > 0.5) & (layer.alpha > 0))
