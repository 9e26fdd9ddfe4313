"""Paint becomes a picture: it is lit by the view, and left off the subject's fittings."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from editors.base import Look, Mask, Matte, Picture
from editors.light.lens import in_focus_of
from editors.light.split import Light
from editors.patch.pieces.chart import folded, ironed
from editors.patch.pieces.repeat import Tile, largest_patch
from editors.pixels.filters import blur, masked_blur, ramp, resize, size_of
from multiview.pictures.matting import edit_box
from multiview.pictures.passes import Passes, st_map
from multiview.pictures.views import Masks, Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.surfaces.beliefs import Beliefs, believed
from multiview.surfaces.deciding import Surface
from multiview.surfaces.steadying import Steadier

_MATTE_MEMORY, _LIGHT_MEMORY = 0.6, 0.85
"""Earlier frames' share. Shading needs them only where it must be told from a pattern."""
_CALM = 0.55
"""The share of the paint's detail that is taken out beside a feature."""


class Lighting:
    def __init__(self, views: Views, surface: Surface, look: Look, subject: Subject, run: Run) -> None:
        self.surface, self._look, self._subject, self._run = surface, look, subject, run
        self._views = views
        self._beliefs: Beliefs | None = None
        self.latest = Passes(None)
        """The light of the view that was last lit, and where its tile lay, if the run saves passes."""
        self._steadier = Steadier()

    def follow(self, masks: Masks, anchor: int) -> None:
        """From here on the views are frames of a clip, each much like the next."""

        def crop_of(index: int) -> Picture | None:
            mask = masks[index]
            return self._views.crop(index, edit_box(mask, self._subject)) if mask.any() else None

        self._beliefs = Beliefs(crop_of, self._views, anchor, self._run)

    def shading(self, source: Picture, mask: Mask) -> Matte:
        """For an editor to follow the folds by."""
        return self._light(source, mask, mask).shading

    def lit(
        self, index: int, source: Picture, mask: Mask, paint: Picture, exposure: float = 0
    ) -> tuple[Picture, Matte]:
        """The picture, and how much of each pixel is the material that takes it."""
        material, matte = self.surface.material, np.ones(mask.shape, np.float32)
        if self._beliefs:
            self._steadier.turn_to(index, source)
        if material.has_fittings:
            belief = (
                self._beliefs.at(index, source, mask)
                if self._beliefs
                else believed(source, self._views.fingerprint, self._run)
            )
            matte = material.matte(source, mask, belief)
            if self._beliefs:
                matte = ramp(self._steadier.steadied("matte", matte, _MATTE_MEMORY), 0.1, 0.9)
        painted = mask & (matte > 0.5)
        light = self._light(source, mask, painted if painted.any() else mask)
        places = None
        if self._beliefs and material.old.has_pattern:
            light = replace(
                light, shading=self._steadier.steadied("shading", light.shading, _LIGHT_MEMORY, is_light=True)
            )
        if self._look.transfer == "colour":
            paint = np.reshape(np.float32(self._look.colour), (1, 1, 3))
        else:
            paint = resize(paint, size_of(mask))
            if self._look.transfer == "tile":
                chart = np.ascontiguousarray(paint[..., :2])
                places = folded(ironed(chart, mask) if self._beliefs else chart, light.shading, mask)
                paint = self._tile.at(places)
            elif material.has_fittings and not material.old.shine:
                paint = _calmed(paint, mask, matte)
            # Sharp resampling overshoots.
            paint = in_focus_of(source, np.clip(paint, 0, 1), mask)
            light = light.under(paint, mask) if self._look.transfer == "parts" else light
        white = self.surface.white * np.float32(2**exposure)
        lit = light.falling_on(paint, white, self._run.settings.patch.shading)
        if self._run.passes:
            self.latest = Passes(None, lit.shading, lit.gloss)
            if places is not None:
                size = size_of(tile := self._tile.linear)
                self.latest = self.latest._replace(st=st_map(np.mod(places, size), size, mask), tile=tile)
        return lit.picture, matte

    def _light(self, source: Picture, mask: Mask, material: Mask) -> Light:
        light = Light.of(source, material, self.surface.material.old)
        return light.broadly(mask) if self._look.transfer == "wrap" else light.within(mask)

    @cached_property
    def _tile(self) -> Tile:
        sample = self._look.references[0].sample
        assert sample
        return Tile(np.ascontiguousarray(sample.paint[largest_patch(sample.mask)]))


def _calmed(paint: Picture, mask: Mask, matte: Matte) -> Picture:
    """Around eyes and a mouth the subject's own shading draws the face, and the reference's lines would garble it."""
    extent = np.sqrt(np.count_nonzero(mask))
    near = _CALM * ramp(blur((1 - matte) * mask, extent / 25), 0.02, 0.15)
    return paint + near[..., None] * (masked_blur(paint, mask, extent / 45) - paint) if near.any() else paint
