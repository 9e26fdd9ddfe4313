"""Shafer's dichromatic model: in linear light a pixel is paint x shading + gloss."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.light.linear import brightness, strongest, to_linear, to_srgb, weakest
from editors.light.paintwork import EXTENT, FLARE, Paintwork, at_working_size
from editors.light.pattern import integrated, paint_edges, widened
from editors.pixels.filters import blur, core, fill, luminance, masked_blur, per_pixel, ramp, resize, size_of

_LIT = 0.65
"""The quantile of the shading at which paint shows its own colour."""
_BRIGHTEST_SHADING = 0.6
"""In logarithms above that. Light on a matt surface varies little more, so the rest is gloss."""
_OLD_BLACK, _NEW_BLACK = 2.1, 2.3
"""How many times more a black surface varies with the light than a pale one, since most of what shows is sheen."""
_USUAL_SPREAD, _DEEPEST = 0.8, 1.7
"""The range of a form's shading, in logarithms, and how far flatter shading is deepened toward it."""
_HIDDEN_GLOSS = 0.05
"""What lacquer reflects of a light, and pale paint hides."""
_PALING = 0.08
"""The share of the brightest light that even cloth reflects uncoloured."""
_SHOULDER, _SQUEEZED = 0.75, 0.35
"""Where a camera's response flattens, and the logarithm of the light that a full-scale value then hides."""
_SEAM = 3.0
"""How many times the grain around it a line must be to count as a seam."""
_GRAIN_GONE = 0.25, 0.9
_RIM = 1.5
"""Pixels."""
_THREADS = 0.25
"""The most fine relief, as a logarithm, that is believed on the edges of a pattern."""
_REACH = 250, 20
"""How many pixels a step in the paint is believed to last, without markings and with them."""
_BROAD_LIGHT = 0.25
"""The share of a pattern's broadest changes that is put back as light: taking edges out takes some form with them."""


class Lit(NamedTuple):
    """Paint in its light. All are linear, and one paint may stand for every pixel."""

    paint: Picture
    shading: Picture
    gloss: Picture

    @property
    def picture(self) -> Picture:
        return to_srgb(self.paint * self.shading + self.gloss)


@dataclass(frozen=True)
class Light:
    shading: Matte
    """A logarithm; 0 where paint shows its own colour."""
    gloss: Matte
    """In linear light."""
    peak: float
    """Nearly the brightest shading."""

    @classmethod
    def of(cls, picture: Picture, material: Mask, old: Paintwork) -> "Light":
        """The light on the material. Other pixels are read as if they had its paint."""
        logs, pattern, sheen = _separated(to_linear(picture), material, old)
        paint, colour = np.exp(pattern + old.level), np.array(old.colour, np.float32)
        darkness = _darkness(paint * (colour.max() + FLARE) / (brightness(colour) + FLARE))
        shading = (logs - old.level) * old.depth / (1 + (_OLD_BLACK - 1) * darkness)
        shading = np.maximum(_BRIGHTEST_SHADING * np.tanh(shading / _BRIGHTEST_SHADING), 0) + np.minimum(shading, 0)
        excess = np.maximum(np.exp(logs + pattern) - 1.25 * paint * np.exp(shading), 0) * ramp(shading, 0, 0.1)
        gloss = sheen + (0.2 + 0.8 * old.shine) * excess
        if old.shine:
            # Pale paint hides its gloss, which lies where it is brightest, or brighter than around.
            local = shading - masked_blur(shading, material, np.sqrt(np.count_nonzero(material)) / 20)
            hidden = ramp(shading, 0, max(0.25, 1.4 * old.peak)) ** 2 + 1.5 * ramp(local, 0.12, 0.55)
            gloss += _HIDDEN_GLOSS * old.shine * ramp(paint, 0.1, 0.35) * hidden
        return cls(shading, gloss, old.peak)

    def within(self, mask: Mask) -> "Light":
        """On the outline, whose pixels are partly background, and past it, the light is that just inside."""
        planes = cv2.merge([self.shading, self.gloss])
        inner = blur(core(mask, _RIM).astype(np.float32), 0.6)
        near = masked_blur(planes, ramp(inner, 0.5, 1), _RIM + np.sqrt(np.count_nonzero(mask)) / 200)
        shading, gloss = cv2.split(near + per_pixel(inner, planes) * (planes - near))
        return Light(shading, gloss, self.peak)

    def under(self, paint: Picture, material: Mask) -> "Light":
        """The old hair or weave gives way where the paint brings its own. Seams and creases stand out, and stay."""
        span, inside = np.sqrt(np.count_nonzero(material)) / 130, core(material, 2)
        logs = cv2.merge([self.shading, 2.2 * np.log(luminance(paint) + np.float32(0.1))])
        fine = logs - blur(logs, span)
        own, brought = cv2.split(masked_blur(np.minimum(np.abs(fine), _THREADS), inside, 10 * span) + 1e-4)
        gone = np.clip(brought / own, *_GRAIN_GONE)
        grain = np.clip(fine[..., 0], -_SEAM * own, _SEAM * own)
        return Light(self.shading - gone * grain, self.gloss * (1 - gone / 2), self.peak)

    def with_lines_of(self, picture: Picture, material: Mask, where: Matte) -> "Light":
        """A face is known by its own lines, so there none of them is taken for pattern or for grain."""
        span, shading = np.sqrt(np.count_nonzero(material)) / 22, self.shading.copy()
        (x, y, width, height), margin = cv2.boundingRect((where > 0).view(np.uint8)), int(3 * span) + 1
        near = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
        both = cv2.merge([shading[near], np.log(brightness(to_linear(picture[near])) + 10 * FLARE)])
        own, seen = cv2.split(both - masked_blur(both, material[near], span))
        shading[near] += where[near] * (np.clip(1.25 * seen, -1.5, 0.4) - own)
        return replace(self, shading=shading)

    def broadly(self, material: Mask) -> "Light":
        """For a surface whose print can't be told from its light, such as a label."""
        shading = 0.5 * masked_blur(self.shading, material, np.sqrt(np.count_nonzero(material)) / 8)
        return Light(shading, np.zeros_like(shading), 0.0)

    def on(self, paint: Picture, white: np.ndarray, amount: float = 1.0) -> Picture:
        """sRGB paint, or one colour, in this light. `white` is the scene's, and `amount` scales shading and gloss."""
        return self.falling_on(paint, white, amount).picture

    def falling_on(self, paint: Picture, white: np.ndarray, amount: float = 1.0) -> Lit:
        """`on`, in its parts."""
        own = to_linear(paint)
        whites = np.broadcast_to(white, 3).astype(np.float32)
        level, shading = strongest(cv2.transform(own, np.diag(whites))), amount * self.shading
        # Dark paint shows its form by its sheen, and so mostly where it is lit.
        shading = shading + (_NEW_BLACK - 1) * _darkness(level) * np.maximum(shading, 0.3 * shading)
        # A photographer would have exposed for pale paint, so as not to burn it out.
        shading -= 0.6 * np.maximum(np.log(level + FLARE) + amount * self.peak, 0)
        gain = np.exp(shading)
        light = cv2.merge([gain * each for each in whites])
        lit = own * light
        uncoloured = amount * self.gloss + _PALING * level * np.maximum(gain - 1, 0)
        gloss = per_pixel(uncoloured, lit) * np.maximum(1 - lit, 0)
        lit += gloss
        is_bright = lit > _SHOULDER
        kept = _rolled_off(lit[is_bright]) / lit[is_bright]
        light[is_bright] *= kept
        gloss[is_bright] *= kept
        return Lit(own, light, gloss)


def judged(picture: Picture, material: Mask, shine: float, cloth: float = 1.0) -> Paintwork:
    linear = to_linear(picture)
    old = Paintwork.by_colour(linear, material, shine, cloth)
    old = replace(old, level=float(np.quantile(_separated(linear, material, old)[0][material], _LIT)))
    shading = Light.of(picture, material, old).shading
    form = (shading - masked_blur(shading, material, np.sqrt(np.count_nonzero(material)) / 8))[core(material, 2)]
    spread = max(float(np.ptp(np.quantile(form, [0.1, 0.9]))), 1e-3)
    # Light that bounces between its folds fills a pale thing's shadows, and dark lacquer is mostly reflections.
    shallowest = 1 - 0.3 * shine * float(ramp(np.exp(np.float32(old.level)), 0.15, 0.08))
    depth = float(np.clip((_USUAL_SPREAD / spread) ** 0.6, shallowest, _DEEPEST))
    return replace(old, depth=depth, peak=depth * float(np.quantile(shading[material], 0.95)))


def _rolled_off(bright: np.ndarray) -> np.ndarray:
    return _SHOULDER + (1 - _SHOULDER) * np.tanh((bright - _SHOULDER) / (1 - _SHOULDER))


def _darkness(level: Matte) -> Matte:
    return ramp(np.log(level + FLARE), np.log(0.2), np.log(0.015))


def _separated(linear: Picture, material: Mask, old: Paintwork) -> tuple[Matte, Matte, Matte]:
    """Logarithms of the brightness without gloss and pattern, and of the pattern; and the gloss."""
    whole, sheen = brightness(linear) + FLARE, _sheen(linear, material, old)
    logs = np.log(np.maximum(whole - sheen, FLARE))
    logs += _SQUEEZED * np.clip(strongest(linear) * 2 - 1, 0, 1) ** 2 * (1 - sheen / whole)
    if sheen.any():
        # Under a strong reflection the paint can't be seen, and is lit as that around it is.
        hidden = ramp(sheen / whole, 0.3, 0.8) * ramp(sheen, 0.01, 0.05)
        logs += hidden * np.maximum(fill(logs, (1 - hidden) * material) - logs, 0)
    if not old.has_pattern:
        return logs, np.zeros((1, 1), np.float32), sheen
    return *_without_pattern(logs, linear, material, old), sheen


def _sheen(linear: Picture, material: Mask, old: Paintwork) -> Matte:
    """The gloss that shows by being paler than a coloured paint."""
    paint = np.array(old.colour, np.float32)
    hue = paint - paint.mean()
    grip = old.plain_shine * float(ramp(np.ptp(paint) / (paint.max() + 0.005), 0.5, 0.68))
    if not grip:
        return np.zeros(material.shape, np.float32)
    # Files hold colour at half size and with more noise than brightness.
    shading = np.maximum(blur(cv2.transform(linear, (hue / (hue @ hue))[None]), 0.8), 0)
    sheen = np.clip(brightness(linear) - 1.15 * brightness(paint) * shading, 0, weakest(linear))
    # A camera also pales bright paint that it can't hold, but broadly, where a reflection has an outline.
    broad = np.minimum(masked_blur(sheen, material, np.sqrt(np.count_nonzero(material)) / 10), sheen)
    burnt = ramp(strongest(linear), 0.45, 0.9) * ramp(shading, 0.25, 0.7)
    return grip * (sheen - burnt * (0.4 * broad + 0.6 * sheen))


def _without_pattern(logs: Matte, linear: Picture, material: Mask, old: Paintwork) -> tuple[Matte, Matte]:
    small, inside = at_working_size(linear, material)
    by_hue, by_brightness = paint_edges(small)
    other = old.variety * old.is_other_hue(blur(small, 0.7))
    # Under a print on a plain ground, the light is known from around it.
    printed = old.sparseness * np.maximum(other, ramp(blur(other, EXTENT / 16), 0.03, 0.12))
    printed = np.maximum(printed, old.shine * (1 - old.variety) * old.is_vivid_print(small))
    markings = old.markings(small, inside)
    # In a bold pattern, thin lines are writing or stripes too.
    by_brightness = np.maximum(by_brightness, ramp(np.abs(markings - cv2.medianBlur(markings, 5)), 0.3, 0.7))
    edges = widened(np.maximum(np.maximum(widened(other) * by_hue, old.boldness * by_brightness), printed))
    small_logs = fill(resize(logs, size_of(inside)), inside)
    # What the colours leave unexplained is close to an edge. Misjudged edges would otherwise tilt it all, and flicker.
    pattern = integrated(small_logs - markings, edges, np.interp(old.marked, (0, 1), _REACH))
    pattern += markings - pattern[inside].mean()
    pattern -= _BROAD_LIGHT * (1 - old.sparseness) * np.tanh(masked_blur(pattern, inside, EXTENT / 7))
    lost = masked_blur(edges, inside, EXTENT / 6) * (1 - old.sparseness)
    pattern -= np.minimum(2 * lost, 1) * _from_above(inside)
    planes = cv2.merge([pattern, small_logs - pattern, edges, widened(printed)])
    pattern, smooth, on_edge, printed = cv2.split(resize(planes, size_of(material)))
    # A median leaves out hairs and threads but follows a step, so what differs from it holds no ghost of one.
    threads = _THREADS * np.tanh((logs - cv2.medianBlur(logs, 5)) / _THREADS) * (1 - printed) * (1 - 0.7 * old.shine)
    return on_edge * (smooth + threads * (1 - 0.6 * old.boldness)) + (1 - on_edge) * (logs - pattern), pattern


def _from_above(inside: Mask) -> Matte:
    """The shading of the inflated outline under a sky: the likeliest, where a pattern has hidden the real one."""
    dome = blur(inside.astype(np.float32), EXTENT / 9)
    return 0.45 * np.tanh(cv2.Sobel(dome, cv2.CV_32F, 0, 1, scale=EXTENT / 20)) + 0.5 * (dome - dome[inside].mean())
