"""A can, a bottle or a box wrapped in the reference's label. Patches would cut up its print.

The label is unrolled from the reference and runs all the way round, so later views go on where earlier ones stopped.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture
from editors.pixels.filters import blur, overlap, pixel_grid, ramp, resize, sample, scaled, size_of

_STRAIGHT = 0.007
"""How far a side may stray from a line, as a share of the width."""
_PANELS = 3
"""A photo shows a third of a label well."""
_TURNS = 120
"""The places around the label at which settled pixels are compared with it."""


@dataclass(frozen=True)
class Cylinder:
    """An upright frame, and the outline in it. A place on its side is an angle, and a height from 0 at the top to 1."""

    to_upright: np.ndarray
    centre: np.poly1d
    radius: np.poly1d
    """Both as functions of y."""
    rims: np.ndarray
    """For the top and the bottom: the y of the rim's ends, and how far its near half sags below them."""
    outline: Mask
    """Between the rims, upright, without its taper, and stretched to a square."""

    @classmethod
    def of(cls, mask: Mask) -> "Cylinder | None":
        """None unless all of the subject is in view, and it is tall and symmetric, with straight sides."""
        if mask[[0, -1]].any() or mask[:, [0, -1]].any() or np.count_nonzero(mask) < 400:
            return None
        to_upright, upright = _stood_up(mask)
        _, top, width, height = cv2.boundingRect(upright.view(np.uint8))
        centre, radius, stray = _sides(upright)
        if not 16 < width < height or stray > _STRAIGHT * width or radius([top, top + height]).min() < width / 4:
            return None
        across = np.linspace(-0.65, 0.65, 27)
        sags = []
        for end, row in enumerate((top, top + height)):
            columns = np.rint(centre(row) + radius(row) * across).astype(int).clip(0, len(upright) - 1)
            sags.append(abs(np.polyfit(np.sqrt(1 - across**2), _ends(upright.T[columns])[end], 1)[0]))
        low = min(sags[1], 0.4 * width, 0.2 * height)
        # A shoulder rounds the top even when it is seen from the side.
        high = 0.8 * min(sags[0], low)
        x, y = np.meshgrid(np.linspace(-1.1, 1.1, 48), np.linspace(top + high + 1, top + height - low - 2, 48))
        outline = sample(upright.view(np.uint8), np.dstack([centre(y) + radius(y) * x, y]).astype(np.float32)) > 0
        # A head is round below, and legs leave gaps.
        if sags[1] > 0.46 * width or outline[24:, 4:-4].mean() < 0.985 or overlap(outline, outline[:, ::-1]) < 0.92:
            return None
        return cls(to_upright, centre, radius, np.array([[top + high, high], [top + height - low, low]]), outline)

    def fits(self, other: "Cylinder") -> bool:
        stretch = self._slenderness / other._slenderness
        return overlap(self.outline, other.outline) > 0.85 and 0.5 < stretch < 2

    @property
    def height(self) -> float:
        return float(self.rims[1, 0] - self.rims[0, 0])

    @property
    def _slenderness(self) -> float:
        return self.height / float(self.radius(self.rims[:, 0].mean()))

    def places(self, size: tuple[int, int]) -> tuple[Matte, Matte]:
        """The angle and the height at each pixel."""
        x, y = cv2.split(cv2.transform(pixel_grid(size), self.to_upright))
        angle = np.arcsin(np.clip((x - self.centre(y)) / np.maximum(self.radius(y), 1), -1, 1))
        top, bottom = self._rims_at(angle)
        return angle.astype(np.float32), ((y - top) / (bottom - top)).astype(np.float32)

    def lid(self, size: tuple[int, int]) -> Mask:
        """The top, which a photo of a label does not show."""
        return self.places(size)[1] < 0

    def pixels(self, angle: np.ndarray, height: np.ndarray) -> np.ndarray:
        top, bottom = self._rims_at(angle)
        y = top + height * (bottom - top)
        upright = np.dstack([self.centre(y) + self.radius(y) * np.sin(angle), y]).astype(np.float32)
        return cv2.transform(upright, cv2.invertAffineTransform(self.to_upright))

    def _rims_at(self, angle: np.ndarray) -> list[np.ndarray]:
        return [level + sag * np.cos(angle) for level, sag in self.rims]


def wrapped(subject: Cylinder, sides: Sequence[tuple[Cylinder, Picture]], start: Picture, settled: Mask) -> Picture:
    """The references side by side around the subject, the first in front unless settled pixels say that it turned."""
    width = round(2 * np.pi * subject.radius(subject.rims[:, 0]).max() / _PANELS)
    label = _label([sides[number % len(sides)] for number in range(_PANELS)], width, round(subject.height))
    angle, height = subject.places(size_of(settled))
    across = (angle * np.float32(_PANELS / (2 * np.pi)) + 0.5) * width
    # Only the columns may wrap around.
    places = np.dstack([across, np.clip(height * len(label), 1, len(label) - 3)])
    known = settled & (np.abs(angle) < 1.2) & (height > 0)
    if known.mean() > 0.02:
        places[..., 0] += _turn(label, places[known], start[known])
    return np.maximum(cv2.remap(label, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP), 0)


def _label(sides: Sequence[tuple[Cylinder, Picture]], width: int, height: int) -> Picture:
    """Panels of this size in the light of the first, each fading into the next."""
    margin = max(1, width // 24)
    columns = np.arange(-margin, width + margin)
    fade = ramp(np.minimum(columns, width - 1 - columns) + np.float32(0.5), -margin, margin)[:, None]
    panels = [_unrolled(*each, len(columns) / width, (len(columns), height)) for each in sides]
    # The offset keeps a channel that is nearly black, such as the red of a blue label, from tinting the rest.
    levels = [panel.mean((0, 1)) + np.float32(0.3) for panel in panels]
    label = np.zeros((height, len(sides) * width, 3), np.float32)
    for number, (panel, level) in enumerate(zip(panels, levels, strict=True)):
        label[:, (columns + number * width) % label.shape[1]] += fade * panel * (levels[0] / level)
    return label


def _unrolled(reference: Cylinder, paint: Picture, panels: float, size: tuple[int, int]) -> Picture:
    """The middle of a reference's label, as wide as so many panels."""
    fine = scaled(size, max(1, reference.height / size[1]))
    across, down = cv2.split((pixel_grid(fine) + 0.5) / np.array(fine, np.float32))
    angle = (across - 0.5) * panels * 2 * np.pi / _PANELS
    return resize(sample(paint, reference.pixels(angle, down), cv2.INTER_CUBIC), size)


def _turn(label: Picture, places: np.ndarray, colours: np.ndarray) -> float:
    """How many of the label's columns it has turned by, if these colours are seen at these places."""
    step = label.shape[1] / _TURNS
    soft, chosen = blur(label, step / 2), slice(None, None, len(places) // 4000 + 1)
    x, y = np.rint(places[chosen]).astype(int).T
    turns = np.rint(np.arange(_TURNS) * step).astype(int)
    errors = [np.abs(soft[y, (x + turn) % label.shape[1]] - colours[chosen]).mean() for turn in turns]
    return float(turns[np.argmin(errors)])


def _stood_up(mask: Mask) -> tuple[np.ndarray, Mask]:
    """The least turn that makes a mask's axis vertical, and the mask after it."""
    middle, extents, angle = cv2.minAreaRect(cv2.findNonZero(mask.view(np.uint8)))
    side, angle = int(1.2 * max(extents)) + 8, (angle + 45) % 90 - 45
    # The rectangle lies along one side of a tapering subject, so a second round turns to the line between the two.
    for _ in range(2):
        to_upright = cv2.getRotationMatrix2D(middle, angle, 1)
        to_upright[:, 2] += side / 2 - np.array(middle)
        upright = cv2.warpAffine(mask.view(np.uint8), to_upright, (side, side)) > 0
        angle -= float(np.clip(np.degrees(_sides(upright)[0][1]), -10, 10))
    return to_upright, upright


def _sides(upright: Mask) -> tuple[np.poly1d, np.poly1d, float]:
    """The centre and the radius as lines, fitted below any neck, and how far the outline strays from them."""
    _, top, _, height = cv2.boundingRect(upright.view(np.uint8))
    rows = np.arange(top + int(0.4 * height), top + int(0.75 * height) + 3)
    left, right = _ends(upright[rows])
    centre, radius = (np.poly1d(np.polyfit(rows, each / 2, 1)) for each in (left + right, right - left))
    return centre, radius, float(np.std([left + radius(rows), right - radius(rows)] - centre(rows)))


def _ends(rows: Mask) -> tuple[np.ndarray, np.ndarray]:
    return rows.argmax(1), rows.shape[1] - 1 - rows[:, ::-1].argmax(1)
