"""The last step for every view: new colours in a region become a layer, lit, matted and held out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from editors.base import Mask, Picture
from editors.light.linear import to_linear, to_srgb
from editors.pixels.filters import blur, grow, resize, size_of
from multiview.editing.paintings import Paintings
from multiview.pictures.geometry import Box, extended, reframe
from multiview.pictures.layers import Layer, ViewEdit, together
from multiview.pictures.matting import Edge
from multiview.pictures.views import Views
from multiview.running.planes import KeptPlanes
from multiview.running.run import Run
from multiview.running.store import digest
from multiview.settings import Subject
from multiview.subjects.coverage import Coverages
from multiview.subjects.keeping import Kept
from multiview.surfaces.lighting import Lighting

_KEPT_SOFTNESS = 0.7
"""In pixels. The edit fades in outside what is kept, so that none of that changes."""


class Finisher:
    def __init__(
        self, views: Views, subject: Subject, lighting: Lighting | None, kept: Kept, opacity: float, run: Run
    ) -> None:
        """With `lighting`, the colours are paint. Otherwise they bring their own light."""
        self._views, self._subject, self._lighting, self._kept, self._opacity = views, subject, lighting, kept, opacity
        self._edges = KeptPlanes(run.store.spare("edge", views.fingerprint) if len(views) > 1 else None)
        self._coverages = Coverages(views, subject, run)
        # A diffusion editor starts from another tool's views. Paint can't, so it goes under what that tool drew.
        starts = run.files.matching(subject.start_from, views) if subject.start_from and lighting else ()
        self._drawn = Paintings(views, subject.model_copy(update={"keyframe": tuple(enumerate(starts))}), run)

    def finish(self, index: int, edit: ViewEdit, is_matted: bool = False) -> ViewEdit:
        """`edit`'s alpha is its region, unless the user has matted it."""
        layer = edit.layer
        if layer is None or not layer.alpha.any():
            return ViewEdit(None, edit.mask)
        layer = (
            replace(layer, colour=self._exposed(layer.colour)) if is_matted else self._matted(index, layer, edit.mask)
        )
        if index in self._drawn.paths:
            drawn = self._drawn.edit(index, edit.mask)
            edit = together([ViewEdit(layer, edit.mask), drawn])
            layer = edit.layer or layer
        if (kept := self._kept.mask(index)) is not None:
            inside = resize(kept[layer.box.slices], size_of(layer.alpha))
            # A coarse layer's alpha spreads when it is stretched.
            inside = grow(inside, 1.5) if layer.is_coarse else inside
            cover = np.maximum(blur(grow(inside, 1).astype(np.float32), _KEPT_SOFTNESS), inside)
            layer = Layer(layer.box, layer.colour, layer.alpha * (1 - cover))
        return ViewEdit(layer, edit.mask).faded(self._opacity)

    def _matted(self, index: int, layer: Layer, mask: Mask) -> Layer:
        given = self._coverages.of(index, mask)
        if given is not None:
            layer = _widened(layer, layer.box.union(Box.around(given)))
        source = self._views.working_crop(index, layer.box)
        coverage = None if given is None else resize(given[layer.box.slices], size_of(source)) / np.float32(255)
        region = resize(layer.alpha > 0.5, size_of(source))
        feather = self._subject.feather * size_of(source)[0] / layer.box.size[0]
        name = digest((index, layer.box, region, feather, coverage))[:32]

        def edge() -> Edge:
            return Edge(**self._edges.fetch(name, lambda: vars(Edge.of(source, region, feather, coverage))))

        if self._lighting is None or not region.any():
            return edge().laid(layer.box, source, self._exposed(resize(layer.colour, size_of(source))))
        # The edge takes about as long as the light, and neither needs the other.
        with ThreadPoolExecutor(1, "visctrl-matte") as beside:
            found = beside.submit(edge)
            picture, material = self._lighting.lit(index, source, region, layer.colour, self._subject.exposure)
        laid = found.result().laid(layer.box, source, picture)
        return Layer(laid.box, laid.colour, laid.alpha * material)

    def _exposed(self, picture: Picture) -> Picture:
        return to_srgb(to_linear(picture) * 2**self._subject.exposure) if self._subject.exposure else picture


def _widened(layer: Layer, box: Box) -> Layer:
    """The same region in a larger box."""
    if box == layer.box:
        return layer
    scale = size_of(layer.alpha)[0] / layer.box.size[0]
    inner, outer = (Box(*(round(scale * edge) for edge in each.within(box))) for each in (layer.box, box))
    colour, alpha = (resize(np.ascontiguousarray(each), inner.size) for each in (layer.colour, layer.alpha))
    return Layer(box, extended(colour, inner, outer), reframe(alpha, inner, outer))
