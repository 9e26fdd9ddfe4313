"""Drawings of a car from three sides."""

import numpy as np

from editors.base import Mask
from editors.patch.anatomy.sketch import Colour, Sketch

PANEL, WHEEL, WINDOW, TRIM = range(4)
_RED, _GLASS = (0.8, 0.1, 0.1), (0.3, 0.38, 0.45)


def side() -> Sketch:
    car = Sketch(640, 288)
    roof = (22, 232), (14, 165), (30, 118), (85, 36), (150, 20), (340, 20), (385, 38), (455, 108)
    _body(car, car.polygon(*roof, (580, 128), (622, 158), (626, 215), (600, 232)), _RED)
    for door in (153, 273, 428):
        car.lay(PANEL, car.box(door, 164, 1, 56), _RED, 0.25)
    for handle in (180, 300):
        car.lay(PANEL, car.box(handle, 132, 14, 3), 0.85)
    # Or any writing would be a number plate.
    car.lay(PANEL, car.letters("RACING TEAM", 280, 180), 0.95)
    _window(car, car.polygon((62, 104), (100, 52), (150, 44), (146, 104)))
    _window(car, car.polygon((160, 104), (164, 44), (262, 42), (266, 106)))
    _window(car, car.polygon((280, 106), (276, 42), (340, 42), (372, 54), (424, 110)))
    car.lay(TRIM, car.polygon((566, 134), (612, 156), (572, 158)), 0.95)
    car.lay(TRIM, car.polygon((24, 130), (52, 130), (48, 162), (16, 162)), (1.0, 0.25, 0.1))
    for centre in (125, 505):
        radius, angle = np.hypot(car.x - centre, car.y - 218), np.arctan2(car.y - 218, car.x - centre)
        car.lay(WHEEL, (radius < 64) & (car.y < 232), 0.02)
        car.lay(WHEEL, radius < 57, 0.12, 1.3 - abs(radius - 48) / 14)
        car.lay(WHEEL, radius < 40, 0.07)
        car.lay(WHEEL, (radius < 40) & ((radius > 36) | (radius * (np.cos(7 * angle) - 0.7) > -4)), 0.75)
    return car


def front() -> Sketch:
    car = _end((0.15, 0.3, 0.7))
    car.lay(TRIM, car.box(0, 174, 72, 20), 0.05, 1 + 10 * (car.y % 9 < 2))
    car.lay(TRIM, car.box(0, 230, 110, 8), 0.05)
    radius = np.hypot((car.x - 116) / 1.5, car.y - 166)
    car.lay(TRIM, radius < 20, 0.9, 0.65 + 0.35 * np.cos(radius / 2))
    return _with_plate(car, 212)


def back() -> Sketch:
    car = _end((0.6, 0.62, 0.65))
    car.lay(PANEL, car.box(0, 204, 150, 1) | car.box(98, 160, 1, 44), 0.15)
    car.lay(TRIM, car.box(126, 150, 24, 18), _RED, 1 + 0.25 * np.sin(car.y))
    car.lay(TRIM, car.box(126, 152, 16, 4), 0.9)
    return _with_plate(car, 178)


def _end(paint: Colour) -> Sketch:
    car = Sketch(352, 288, symmetric=True)
    car.lay(WHEEL, car.box(124, 245, 24, 34), 0.1, 1 + 0.5 * np.sin(car.x))
    width = np.interp(car.y, (14, 16, 26, 108, 135, 225, 244, 246), (0, 70, 105, 138, 156, 158, 148, 0))
    _body(car, car.x < width, paint)
    _window(car, (car.x < width - 14) & (abs(car.y - 70) < 34))
    return car


def _with_plate(car: Sketch, y: int) -> Sketch:
    car.lay(TRIM, car.box(0, y, 46, 12), 0.95)
    car.lay(TRIM, car.letters("KM 472", 136, y + 7), 0.0)
    return car


def _body(car: Sketch, where: Mask, paint: Colour) -> None:
    car.lay(PANEL, where, paint, 0.95 - car.y / 520 + 0.35 * np.exp(-(((car.y - 122) / 9) ** 2)))


def _window(car: Sketch, where: Mask) -> None:
    car.lay(WINDOW, where, _GLASS, 0.9 + 0.5 * np.sin((car.x + car.y) / 37) - car.y / 300)
