"""One picture on one piece of surface, as any view shows it."""

from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Matte, Picture
from editors.light.linear import brightness, to_linear, to_srgb
from editors.light.split import Light, Lit
from editors.pixels.filters import blur, masked_blur, ramp, resize, size_of
from multiview.decals.artwork import Artwork
from multiview.decals.following.shutter import smeared
from multiview.decals.sights import Sight, Site, values_at
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer
from multiview.pictures.passes import Passes, st_map
from multiview.pictures.views import Views

_SHEEN = 0.25
"""The share of a view's mean brightness that is taken for reflection, which new paint does not multiply."""
_LIGHT_DETAIL = 16
"""Changes of light are followed down to this fraction of the sticker's side. Finer ones are mostly slipping texture."""
_MOST_CHANGE = 1.0
"""The most that a part's light may change beyond the whole's, as a logarithm."""
_SOFTNESS = 0.65
"""In pixels: the softness that a camera and a codec leave. A picture sampled without it looks pasted on."""
_FAINTEST = 0.002


@dataclass(frozen=True)
class Backing:
    """What lies under a sticker in its key view."""

    box: Box
    brightness: Matte
    level: float
    """The whole view's mean brightness."""

    @classmethod
    def of(cls, views: Views, place: Site) -> "Backing":
        box = place.box.padded(max(place.box.size) // 4 + 4).clipped(views.size(place.key))
        return cls(box, brightness(to_linear(views.working_crop(place.key, box))), _level(views, place.key))


@dataclass(frozen=True)
class Sticker:
    place: Site
    artwork: Artwork
    to_artwork: np.ndarray
    """The homography from the key view's pixels."""
    backing: Backing
    light: tuple[Light, np.ndarray] | None = None
    """That on the backing, and the scene's white. Without it, the artwork shows its key view's light and blur."""

    def shown(self, views: Views, index: int, sight: Sight, key_smear: float) -> Passes:
        """`key_smear` is the length of the blur in the key view."""
        places = cv2.perspectiveTransform(sight.places, self.to_artwork)
        paint, alpha = self.artwork.at(places)
        if self.light:
            paint, alpha = masked_blur(paint, alpha, _SOFTNESS), blur(alpha, _SOFTNESS)
        smear = np.array(sight.smear)
        if self.light is None and smear.any():
            smear *= np.sqrt(max(1 - key_smear**2 / (smear @ smear), 0))
        blurred = smeared(np.dstack([to_linear(paint) * alpha[..., None], alpha]), smear)
        linear, alpha = blurred[..., :3] / np.maximum(blurred[..., 3:], 1e-4), np.clip(blurred[..., 3], 0, 1)
        alpha = alpha * sight.seen
        alpha[alpha < _FAINTEST] = 0
        change = np.zeros_like(alpha) if index == self.place.key else self._change(views, index, sight)
        if self.light is None:
            layer = Layer(sight.box, to_srgb(linear * np.exp(change)[..., None]), alpha)
            return Passes(layer, st=st_map(sight.places + 0.5, views.size(self.place.key), alpha > 0))
        lit = self._lit(to_srgb(linear), sight, change)
        st = st_map(places, self.artwork.size, alpha > 0)
        return Passes(Layer(sight.box, lit.picture, alpha), lit.shading, lit.gloss, st)

    def _lit(self, paint: Picture, sight: Sight, change: Matte) -> Lit:
        assert self.light
        light, white = self.light
        shading, gloss = (values_at(each, self.backing.box, sight.places) for each in (light.shading, light.gloss))
        lit, gain = Light(shading, gloss, light.peak).falling_on(paint, white), np.exp(change)[..., None]
        return Lit(lit.paint, lit.shading * gain, lit.gloss * gain)

    def _change(self, views: Views, index: int, sight: Sight) -> Matte:
        """The logarithm of this view's light over the key view's. The old paint is the same in both, and cancels."""
        now = brightness(to_linear(resize(views.crop(index, sight.box), size_of(sight.seen))))
        then = values_at(self.backing.brightness, self.backing.box, sight.places)
        now, then = now + _SHEEN * _level(views, index), then + _SHEEN * self.backing.level
        region = np.pad(self.place.region, 1).astype(np.float32)
        # Beside the paint there may be another thing, in another light.
        clear = ramp(sight.seen, 0.9, 1) * (0.02 + values_at(region, self.place.box.padded(1), sight.places))
        sigma = max(2.0, np.sqrt(clear.size) / _LIGHT_DETAIL)
        change = np.log(masked_blur(now, clear, sigma) / masked_blur(then, clear, sigma))
        usual = np.float32(np.average(change, weights=clear + 1e-6))
        return usual + _MOST_CHANGE * np.tanh((change - usual) / _MOST_CHANGE)


def _level(views: Views, index: int) -> float:
    frame = views.frame(index)
    stride = max(frame.shape) // 128 + 1
    return float(brightness(to_linear(frame[::stride, ::stride] / np.float32(255))).mean()) + 1e-4
