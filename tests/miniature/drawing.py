"""The miniature's world: plain, striped and spotted shapes in named colours."""

from dataclasses import dataclass

import numpy as np

SIZE = 64
COLOURS = {
    "red": (0.9, 0.12, 0.12),
    "green": (0.12, 0.75, 0.2),
    "blue": (0.15, 0.3, 0.95),
    "yellow": (0.95, 0.88, 0.12),
    "purple": (0.7, 0.2, 0.85),
    "cyan": (0.1, 0.85, 0.9),
}
FORMS = ("circle", "square", "triangle")
PATTERNS = ("", "striped", "spotted")
WHITE, GREY = (1.0, 1.0, 1.0), (0.55, 0.55, 0.55)
INK = 0.25
"""Stripes and spots are this share of the shape's colour."""


@dataclass(frozen=True)
class Shape:
    """Lengths are shares of the picture's height, angles radians."""

    form: str = "circle"
    colour: str = "red"
    pattern: str = ""
    x: float = 0.5
    y: float = 0.5
    radius: float = 0.35
    angle: float = 0.0
    period: float = 0.2
    tint: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def words(self):
        return [word for word in (self.colour, self.pattern, self.form) if word]

    def cover(self, height=SIZE, width=SIZE):
        """How much of each pixel the shape covers."""
        u, v = self._coordinates(height, width)
        if self.form == "circle":
            inside = self.radius - np.hypot(u, v)
        elif self.form == "square":
            inside = 0.85 * self.radius - np.maximum(abs(u), abs(v))
        else:
            inside = 0.62 * self.radius - np.maximum(v, 0.866 * abs(u) - 0.5 * v)
        return np.clip(inside * height + 0.5, 0, 1)

    def paint(self, height=SIZE, width=SIZE):
        u, v = (abs(axis % self.period - self.period / 2) for axis in self._coordinates(height, width))
        inked = {"": u * 0 - 1, "striped": 0.22 * self.period - u, "spotted": 0.3 * self.period - np.hypot(u, v)}
        ink = np.clip(inked[self.pattern] * height + 0.5, 0, 1)[..., None]
        return np.clip(np.add(COLOURS[self.colour], self.tint), 0, 1) * (1 - (1 - INK) * ink)

    def _coordinates(self, height, width):
        y, x = (np.mgrid[:height, :width] + 0.5) / height
        x, y, cos, sin = x - self.x, y - self.y, np.cos(self.angle), np.sin(self.angle)
        return cos * x + sin * y, cos * y - sin * x


def draw(shapes, background=WHITE, height=SIZE, width=SIZE):
    picture = np.broadcast_to(background, (height, width, 3))
    for shape in shapes:
        picture = picture + shape.cover(height, width)[..., None] * (shape.paint(height, width) - picture)
    return picture.astype(np.float32)


def caption(shapes):
    return " and ".join(" ".join(["a", *shape.words]) for shape in shapes)


def random_scene(rng):
    """Shapes and a background. Many are one large shape on white, as the editors' cut-outs are."""
    kind = rng.choice(["cut-out", "one", "two"], p=[0.45, 0.1, 0.45])
    if kind == "cut-out":
        places = [(*rng.normal(0.5, 0.03, 2), rng.uniform(0.28, 0.46))]
    elif kind == "one":
        places = [(*rng.uniform(0.3, 0.7, 2), rng.uniform(0.18, 0.34))]
    else:
        turn = rng.uniform(0, 2 * np.pi)
        offset = np.clip(0.3 * np.array([np.cos(turn), np.sin(turn)]), -0.26, 0.26)
        places = [(*(0.5 + side * offset), rng.uniform(0.18, 0.24)) for side in (-1, 1)]
    shapes = [
        Shape(
            form,
            rng.choice(list(COLOURS)),
            rng.choice(PATTERNS, p=[0.4, 0.3, 0.3]),
            *place,
            angle=rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.integers(4) * np.pi / 2,
            period=rng.uniform(0.17, 0.24),
            tint=tuple(rng.normal(0, 0.04, 3)),
        )
        for form, place in zip(rng.permutation(FORMS), places, strict=False)
    ]
    on_white = kind == "cut-out" or rng.random() < 0.5
    return shapes, WHITE if on_white else tuple(np.clip(rng.uniform(0.35, 0.9) + rng.normal(0, 0.04, 3), 0, 1))
