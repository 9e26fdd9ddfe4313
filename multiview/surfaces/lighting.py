"""Paint becomes a picture: it is lit by the view, and left off the subject's fittings."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from editors.base import Look, Mask, Matte, Picture
from editors.light.lens import in_focus_of
from editors.light.split import Light
from editors.material.probe import faces
from editors.patch.pieces.chart import folded, ironed
from editors.patch.pieces.repeat import Tile, largest_patch
from editors.pixels.filters import blur, masked_blur, ramp, resize, size_of
from multiview.pictures.matting import edit_box
from multiview.pictures.passes import Passes, st_map
from multiview.pictures.views import Masks, Views
from multiview.running.planes import KeptPlanes
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.running.store import Arrays, digest
from multiview.settings import Subject
from multiview.subjects.materials import believed
from multiview.surfaces.beliefs import Beliefs
from multiview.surfaces.deciding import Surface
from multiview.surfaces.steadying import Steadier

_MATTE_MEMORY, _LIGHT_MEMORY = 0.6, 0.85
"""Earlier frames' share. Shading needs them only where it must be told from a pattern."""
_CALM, _OWN_LINES = 0.6, 0.8
"""On a face: the share of the paint's detail that is taken out, and of the subject's that is put back."""


class Lighting:
    def __init__(self, views: Views, surface: Surface, look: Look, subject: Subject, run: Run) -> None:
        self.surface, self.look, self._subject, self._run = surface, look, subject, run
        self._views = views
        self._beliefs: Beliefs | None = None
        self.held: Callable[[int, Mask], tuple[Matte, Matte]] | None = None
        """Gives a view's material and face, if a scene's Gaussians hold them."""
        self.has_own_folds = False
        """Whether a tile's chart was laid on the real surface. It then comes within one repeat."""
        self.latest = Passes(None)
        """The light of the view that was last lit, and where its tile lay, if the run saves passes."""
        self._steadier, self._kept = Steadier(), KeptPlanes(None)

    def follow(self, masks: Masks, anchor: int) -> None:
        """From here on the views are frames of a clip, each much like the next."""

        def crop_of(index: int) -> Picture | None:
            mask = masks[index]
            return self._views.crop(index, edit_box(mask, self._subject)) if mask.any() else None

        self._beliefs = Beliefs(crop_of, self._views, anchor, self._run)
        crops = self._views.fingerprint, masks.key, anchor, self._subject.grow, self._subject.feather
        judged = asdict(self.surface.material), self.look.transfer == "wrap", stage_key("material", self._run)
        self._kept = KeptPlanes(self._run.store.spare("light", crops, judged))

    def shading(self, source: Picture, mask: Mask) -> Matte:
        """For an editor to follow the folds by."""
        return self._light(source, mask, mask).shading

    def lit(
        self, index: int, source: Picture, mask: Mask, paint: Picture, exposure: float = 0
    ) -> tuple[Picture, Matte]:
        """The picture, and how much of each pixel is the material that takes it."""
        seen = self._kept.fetch(f"{index}-{digest(mask)[:16]}", lambda: self._seen(index, source, mask))
        if self._beliefs:
            self._steadier.remember(index, source, seen)
        matte, face = self._decided(seen["matte"]), seen.get("face")
        material, light = _where(matte, mask), Light(seen["shading"], seen["gloss"], float(seen["peak"]))
        places = None
        if self.look.transfer == "tile":
            chart = np.ascontiguousarray(resize(paint, size_of(mask))[..., :2])
            chart = ironed(chart, mask) if self._beliefs else chart
            places = chart if self.has_own_folds else folded(chart, light.shading, mask)
        paint = self._developed(
            paint if places is None else self.tile.at(places, self.has_own_folds), source, mask, face
        )
        if self.look.transfer == "parts":
            light = light.under(paint, mask)
        if face is not None:
            light = light.with_lines_of(source, material, _OWN_LINES * face)
        white = self.surface.white * np.float32(2**exposure)
        lit = light.falling_on(paint, white, self._run.settings.patch.shading)
        if self._run.passes:
            self.latest = Passes(None, lit.shading, lit.gloss)
            if places is not None:
                size = size_of(tile := self.tile.linear)
                self.latest = self.latest._replace(st=st_map(np.mod(places, size), size, mask), tile=tile)
        return lit.picture, matte

    def _seen(self, index: int, source: Picture, mask: Mask) -> Arrays:
        """All of a view's light that does not depend on the new paint."""
        material = self.surface.material
        if material.has_fittings or material.old.has_pattern:
            self._steadier.turn_to(index, source)
        matte, face = self.material(index, source, mask)
        if material.has_fittings:
            matte = self._steadier.steadied("matte", matte, _MATTE_MEMORY)
        light = self._light(source, mask, _where(self._decided(matte), mask))
        if material.old.has_pattern:
            steady = self._steadier.steadied("shading", light.shading, _LIGHT_MEMORY, is_light=True)
            light = replace(light, shading=steady)
        seen = {"matte": matte, "shading": light.shading, "gloss": light.gloss, "peak": np.array(light.peak)}
        return seen if face is None else seen | {"face": face}

    def _decided(self, matte: Matte) -> Matte:
        """In a clip, the faint trace of earlier frames is dropped."""
        return ramp(matte, 0.1, 0.9) if self._beliefs else matte

    def material(self, index: int, source: Picture, mask: Mask) -> tuple[Matte, Matte | None]:
        """How much of each pixel is the main material and, if there is a face, how near each is to its features."""
        material = self.surface.material
        if not material.has_fittings:
            return np.ones(mask.shape, np.float32), None
        if self.held:
            matte, face = self.held(index, mask)
            return matte, face if face.any() else None
        if self._beliefs:
            belief = self._beliefs.at(index, source, mask)
        else:
            belief = believed(source, self._views.fingerprint, self._run)
        matte = material.matte(source, mask, belief)
        if material.old.shine > 0.5:
            return matte, None
        face = ramp(blur(faces(belief, mask), np.sqrt(np.count_nonzero(mask)) / 30), 0.03, 0.25)
        return matte, face if face.any() else None

    def _developed(self, paint: Picture, source: Picture, mask: Mask, face: Matte | None) -> Picture:
        """What was carried, as colours that are no sharper than the view."""
        if self.look.transfer == "colour":
            return np.reshape(np.float32(self.look.colour), (1, 1, 3))
        paint = resize(paint, size_of(mask))
        if face is not None and self.look.transfer != "tile":
            # The reference's own lines would garble those of the face.
            calm = masked_blur(paint, mask, np.sqrt(np.count_nonzero(mask)) / 45)
            paint = paint + (_CALM * face)[..., None] * (calm - paint)
        # Sharp resampling overshoots.
        return in_focus_of(source, np.clip(paint, 0, 1), mask)

    def _light(self, source: Picture, mask: Mask, material: Mask) -> Light:
        light = Light.of(source, material, self.surface.material.old)
        return light.broadly(mask) if self.look.transfer == "wrap" else light.within(mask)

    @cached_property
    def tile(self) -> Tile:
        sample = self.look.references[0].sample
        assert sample
        return Tile(np.ascontiguousarray(sample.paint[largest_patch(sample.mask)]))


def _where(matte: Matte, mask: Mask) -> Mask:
    material = mask & (matte > 0.5)
    return material if material.any() else mask
