"""What a subject's old paint is like. It is judged once, so that every view is split alike."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.special import softmax

from editors.base import Mask, Matte, Picture
from editors.light.linear import brightness, strongest, typical
from editors.light.pattern import paint_edges
from editors.pixels.filters import core, fill, masked_blur, ramp, resize, scaled, size_of

EXTENT = 200
"""The subject's size, as the side of a square of its area, at which its pattern is told from its light."""
FLARE = 0.003
"""Added to linear light before its logarithm is taken: below it there is mostly noise."""
_MARKINGS = 4
_SAME_HUE = 0.12
"""The distance between hues that one paint spans under ordinary light."""
_BOLD = 0.035, 0.07
"""The share of a surface that is steps in brightness: under 0.02 for plain fur, over 0.07 for spots and stripes."""
_VARIED = 0.01, 0.06
"""The share of a surface that has other hues."""
_REFLECTED_STEPS, _REFLECTED_HUES = 0.055, 0.22
"""How much more of either a shiny thing has, with no pattern."""
_SPARSE = 0.25, 0.15
_FADING = 0.45, 0.7


@dataclass(frozen=True)
class Paintwork:
    colour: tuple[float, float, float]
    """Its commonest colour where it is lit, in linear light."""
    shine: float
    """From 0 for fur or cloth to 1 for lacquer."""
    cloth: float
    """From 0 to 1. Cloth has prints, where a creature has a face."""
    boldness: float
    """How far its steps in brightness are a pattern, from 0 to 1."""
    other_hues: float = 0.0
    """The share of it that has them."""
    vivid: float = 0.0
    """The share of it that is a vivid print."""
    palette: tuple[tuple[float, ...], ...] = ()
    """If it has broad markings: each of their colours as `_marking` describes it, and its brightness's logarithm."""
    level: float = 0.0
    """The logarithm of its brightness where it is lit, without its pattern."""
    depth: float = 1.0
    """What its shading is multiplied by, to be that of a middling paint."""
    peak: float = 0.0
    """The logarithm of nearly its brightest shading."""

    @classmethod
    def by_colour(cls, linear: Picture, material: Mask, shine: float, cloth: float = 1.0) -> "Paintwork":
        """All but what takes splitting its light to know, which `split.judged` adds."""
        small, inside = at_working_size(linear, material)
        steps = np.quantile(masked_blur(paint_edges(small)[1], inside, EXTENT / 10)[inside], 0.35)
        boldness = float(ramp(steps - _REFLECTED_STEPS * shine, *_BOLD)) * (1 - _gleams(brightness(small[inside])))
        red, green, blue = _commonest(small[inside], shine).tolist()
        old = cls((red, green, blue), shine, cloth, boldness)
        other, vivid = old.is_other_hue(small[inside]), float(old.is_vivid_print(small[inside]).mean())
        # A print has colours of its own. Coloured light fades in, so that most of it is only half another hue.
        halfway = np.mean((other > 0.05) & (other < 0.95)) / (np.mean(other > 0.05) + 1e-6)
        old = cls(
            old.colour, shine, cloth, boldness, float(other.mean() * (1 - cloth * ramp(halfway, *_FADING))), vivid
        )
        return replace(old, palette=old._palette_of(small[inside])) if old.marked else old

    @property
    def variety(self) -> float:
        """How far it is of several colours, from 0 to 1."""
        return float(ramp(self.other_hues - _REFLECTED_HUES * self.shine, *_VARIED))

    @property
    def sparseness(self) -> float:
        """How far its other colours are a print on a plain ground, from 0 to 1."""
        return float(ramp(self.other_hues, *_SPARSE)) * self.cloth * (1 - self.shine)

    @property
    def marked(self) -> float:
        """How far it has broad markings, from 0 to 1."""
        return max(self.variety * float(ramp(self.other_hues, *_SPARSE[::-1])), self.boldness)

    @property
    def has_pattern(self) -> bool:
        return bool(self.variety or self.boldness or self.vivid > _VARIED[0])

    @property
    def plain_shine(self) -> float:
        """How far paleness is gloss. In a bold pattern it is as likely white paint."""
        return self.shine * (1 - self.boldness)

    def is_other_hue(self, linear: np.ndarray) -> np.ndarray:
        """How far colours are neither this paint in some light nor its gloss."""
        along, across, strength = self._compared(linear)
        # Deep shade has no hue to speak of, and light and depth make paint somewhat paler or richer.
        palest = 0.4 * (1 - self.plain_shine) * strength * ramp(strongest(linear), 0.01, 0.05)
        distance = np.hypot(along - np.clip(along, palest, 1.7 * strength), across)
        return ramp(distance - _SAME_HUE * strength, _SAME_HUE, 2 * _SAME_HUE)

    def is_vivid_print(self, linear: np.ndarray) -> np.ndarray:
        """How far colours are too strong, and too unlike this paint, for a reflection."""
        along, across, strength = self._compared(linear)
        distance = np.hypot(along - np.clip(along, 0, 1.7 * strength + 0.1), across)
        return ramp(distance, 0.35, 0.5) * ramp(strongest(linear), 0.05, 0.12)

    def shares_hue(self, linear: np.ndarray) -> np.ndarray:
        """How surely colours are this paint, if it is vivid enough to be known by its hue. Fur seldom is."""
        along, across, strength = self._compared(linear)
        same = ramp(across / np.maximum(along, 1e-3), 0.36, 0.2) * ramp(along / strength, 0.35, 0.6)
        return ramp(strength + 0.35 * self.shine, 0.6, 0.7) * same * ramp(strongest(linear), 0.01, 0.03)

    def markings(self, linear: Picture, inside: Mask) -> Matte:
        """The logarithm of each pixel's paint over the usual. It goes by colour alone, so every view agrees on it."""
        if not self.palette:
            return np.zeros(linear.shape[:2], np.float32)
        palette = np.array(self.palette, np.float32)
        colours, levels = palette[:, :-1], palette[:, -1]
        nearness = (self._marking(linear, linear[inside]) @ colours.T - (colours * colours).sum(-1) / 2) / _SAME_HUE**2
        return self.marked * softmax(nearness, axis=-1) @ levels

    def _marking(self, linear: np.ndarray, every: np.ndarray) -> np.ndarray:
        """Hue and, as far as the pattern is bold, brightness beside that of `every` colour: a fade is no marking."""
        relative = _logs(linear) - _logs(every).mean()
        return np.concatenate([_hues(linear), (0.04 + 0.12 * self.boldness) * relative[..., None]], axis=-1)

    def _palette_of(self, colours: np.ndarray) -> tuple[tuple[float, ...], ...]:
        colours = colours[:: len(colours) // 4000 + 1]
        described, logs = self._marking(colours, colours), _logs(colours)
        centres = kmeans(described, min(_MARKINGS, len(described)), iter=3, rng=0)[0]
        nearest = vq(described, centres)[0]
        levels = np.bincount(nearest, logs - logs.mean(), len(centres)) / np.maximum(np.bincount(nearest), 1)
        return tuple(map(tuple, np.column_stack([centres, levels]).tolist()))

    def _compared(self, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """How far colours go toward this paint's hue and away from it, and how far it goes itself."""
        hues, own = _hues(linear), _hues(np.array(self.colour, np.float32))
        strength = float(np.linalg.norm(own)) + 1e-6
        along = hues @ own / strength
        return along, np.sqrt(np.maximum(np.einsum("...c,...c", hues, hues) - along * along, 0)), strength


def at_working_size(values: np.ndarray, material: Mask) -> tuple[np.ndarray, Mask]:
    """Without the material's outline, whose pixels are partly something else, and continued past it."""
    size = scaled(size_of(material), min(1.0, EXTENT / np.sqrt(np.count_nonzero(material) or 1)))
    inside = core(resize(material, size), 1)
    return fill(resize(values, size), inside), inside


def _gleams(levels: np.ndarray) -> float:
    """How far this is a dark surface with a few pale places, which are highlights rather than markings."""
    usual = np.median(levels)
    return float(ramp(usual, 0.08, 0.04) * ramp(np.mean(levels > 5 * usual), 0.22, 0.12))


def _logs(linear: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(brightness(linear), 0) + FLARE)


def _hues(linear: np.ndarray) -> np.ndarray:
    """Colours without their brightness; the darkest, which are noise, count as grey."""
    roots = np.sqrt(np.maximum(linear, 0))
    level = (roots @ np.full(3, 1 / 3, np.float32))[..., None]
    return (roots - level) / (level + np.float32(0.01))


def _commonest(colours: np.ndarray, shine: float) -> np.ndarray:
    colours = colours[:: len(colours) // 1200 + 1]
    hues = _hues(colours)
    squares = (hues * hues).sum(-1)
    near = np.exp((2 * hues @ hues.T - squares - squares[:, None]) / (2 * _SAME_HUE**2))
    alike = colours[near[near.sum(1).argmax()] > 0.4]
    if shine > 0.5:
        # Gloss pales most of a shiny thing. Its paint shows best where that hue is richest.
        usual = _hues(alike).mean(0)
        along = hues @ usual / (np.linalg.norm(usual) + 1e-6)
        same = (along > 0.1) & (along > 0.95 * np.sqrt(squares))
        if same.mean() > 0.3:
            rich = np.flatnonzero(same)[along[same].argsort()]
            alike = colours[rich[len(rich) // 2 : int(0.9 * len(rich)) + 1]]
    return typical(alike, 0.45, 0.85)
