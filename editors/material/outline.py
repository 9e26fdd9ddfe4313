"""From the probe's coarse belief to a matte whose outlines are the picture's own."""

from functools import cache

import cv2
import numpy as np
from numba import njit
from scipy import ndimage

from editors.base import Mask, Matte, Picture
from editors.light.linear import strongest, to_linear, weakest
from editors.light.paintwork import Paintwork
from editors.material.probe import FEATURE, GLOSSY, TOKENS, Belief, unpainted
from editors.pixels.filters import (
    blur,
    channel_sum,
    core,
    fill,
    grow,
    power,
    ramp,
    resize,
    scaled,
    shrink,
    size_of,
    snap_to_edges,
)

_EXTENT = 340
"""The subject's size, as the side of a square of its area, at which outlines are drawn."""
_LEVELS = 24
"""Of each channel, in the tables of colours."""
_ROOT = 0.7
"""Spreads the darks, where tyres and windows meet dark paint."""
_COLOURS_SAY, _PAINTS_SAY = 0.9, 5.0
"""A mirror or a bumper that has the paint's own hue was painted with it."""
_MOST_SAY = 4.0
"""In log odds: how far colour can overrule the probe."""
_EDGE = 0.03
"""The step in colour, between neighbouring pixels, that cuts their influence on each other to 1/e."""
_STRAY = 0.7
"""The log odds of a hue being the surroundings' from which it is taken for theirs."""
_CONVINCING = 1.2, 1.4
"""The outlined share of a piece's rim plus 1.5 times the probe's belief in it."""
_SPECK = 0.6
"""In tokens: a hole in a fitting, or a piece of one, that is smaller than this needs the probe to be sure of it."""


def strays(picture: Picture, mask: Mask) -> Mask:
    """Pixels inside a mask that have the hue of what is around it: grass between legs, or light from a wall."""
    bins = _hue_bins()[_bins(power(picture, _ROOT))]
    odds = blur(_log_odds(bins.ravel(), (~mask).ravel().astype(np.float32))[bins], 1.0)
    is_coloured = strongest(picture) - weakest(picture) > 0.06
    return mask & (odds > _STRAY) & is_coloured & ~shrink(mask, np.sqrt(np.count_nonzero(mask)) / 9)


@cache
def _bin_colours() -> np.ndarray:
    return (np.indices((_LEVELS,) * 3, np.float32).reshape(3, -1).T + 0.5) / _LEVELS


@cache
def _hue_bins() -> np.ndarray:
    """For each colour's bin, that of its hue."""
    levels = _bin_colours().mean(1, keepdims=True)
    return _bins(np.clip(0.5 + 0.5 * (_bin_colours() - levels) / (levels + 0.15), 0, 1))


def _colour_evidence(small: Picture, inside: Mask, belief: Matte, old: Paintwork) -> tuple[Matte, Matte]:
    """The log odds that each pixel's colour is a fitting's in this view, and how surely it has the paint's hue."""
    # Shade changes a colour and not its hue, so hues carry what is learnt in the light into the shade.
    hues = _hue_bins()
    bins, likely = _bins(small), belief[inside]
    odds = 0.7 * _log_odds(bins[inside], likely) + 0.6 * _log_odds(hues[bins[inside]], likely)[hues]
    tables = np.clip(odds, -_MOST_SAY, _MOST_SAY), old.shares_hue(to_linear(_bin_colours() ** (1 / _ROOT)))
    return blur(tables[0].take(bins), 0.7), blur(tables[1].take(bins), 0.7)


def _log_odds(bins: np.ndarray, likely: np.ndarray) -> np.ndarray:
    material, fittings = (
        ndimage.gaussian_filter(np.bincount(bins, weights, _LEVELS**3).reshape((_LEVELS,) * 3), 0.8, mode="nearest")
        / (weights.sum() + 1)
        for weights in (ramp(likely, 0.4, 0.1), ramp(likely, 0.6, 0.9))
    )
    return np.log((fittings + 1e-4) / (material + 1e-4), dtype=np.float32).ravel()


def fittings(picture: Picture, mask: Mask, grid: Belief, old: Paintwork) -> Matte:
    """How much of each pixel is a fitting."""
    small, inside, planes = _working(picture, mask, grid)
    belief, token = _favouring_features(planes), float(np.sqrt(inside.size / TOKENS))
    if belief[inside].max(initial=0) < 0.3:
        return np.zeros(mask.shape, np.float32)
    by_colour, is_paint = _colour_evidence(small, inside, belief, old)
    is_paint *= ramp(planes[..., FEATURE], 0.8, 0.45)
    # Glass shows every colour, so colour has less say the surer the probe is.
    by_colour *= 1 - 0.6 * ramp(belief, 0.75, 0.97)
    evidence = np.log((belief + 0.01) / (1.01 - belief)) + _COLOURS_SAY * by_colour - _PAINTS_SAY * is_paint
    weights = inside.astype(np.float32) + np.float32(1e-3)
    votes = np.tanh(evidence / 3, dtype=np.float32)
    sums, totals = _smoothed_within_edges([votes * weights, weights], blur(small, 0.6), 1.5 * token**2)
    found = ramp(sums / totals + 0.25 * votes, -0.12, 0.12)
    found = _without_specks(found * ramp(is_paint, 0.9, 0.6), belief * (1 - is_paint), _SPECK * token**2)
    found *= _convincing(found, small, inside, belief)
    found = fill(found, inside)
    # Only around each piece, since most of a subject has none.
    for window in ndimage.find_objects(ndimage.label(grow(inside & (found > 0.02), 6))[0]):
        found[window] = ramp(snap_to_edges(found[window], small[window], 1.0, 3e-4), 0.1, 0.9)
    return resize(found, size_of(mask))


def _favouring_features(belief: Belief) -> Matte:
    """A painted eye or tooth spoils a picture, and a speck of old paint beside one does not."""
    return np.minimum(unpainted(belief) + 0.35 * belief[..., FEATURE] * (1 - belief[..., GLOSSY]), 1)


def _working(picture: Picture, mask: Mask, belief: Belief) -> tuple[Picture, Mask, Belief]:
    size = scaled(size_of(mask), min(1.0, _EXTENT / np.sqrt(np.count_nonzero(mask) or 1)))
    small = power(resize(picture, size), _ROOT)
    inside = resize(mask, size)
    return small, core(inside, 1), resize(belief, size, cv2.INTER_CUBIC).clip(0, 1)


def _bins(picture: Picture) -> np.ndarray:
    red, green, blue = np.moveaxis((np.minimum(picture, 0.999) * _LEVELS).astype(np.int16), -1, 0)
    return (red * _LEVELS + green) * _LEVELS + blue


def _without_specks(found: Matte, belief: Matte, least: float) -> Matte:
    for is_fitting in (True, False):
        side, sure = (found > 0.5, belief > 0.6) if is_fitting else (found <= 0.5, belief < 0.3)
        count, pieces = cv2.connectedComponents(side.view(np.uint8), connectivity=4)
        sizes, backed = (np.bincount(pieces[where], minlength=count) for where in (side, side & sure))
        stray = ((sizes < 6 * least) & (backed == 0) | (sizes < least / 8)).take(pieces) & side
        found = np.where(cv2.dilate(stray.view(np.uint8), None) > 0, np.float32(not is_fitting), found)
    return found


def _convincing(found: Matte, picture: Picture, inside: Mask, belief: Matte) -> Matte:
    """A piece is a fitting if the probe is sure of it or it has an outline of its own, and the more so if both."""
    count, pieces = cv2.connectedComponents(cv2.dilate((found > 0.5).view(np.uint8), None))
    soft = blur(picture, 0.7)
    step = strongest(cv2.morphologyEx(soft, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
    rim, body = (pieces > 0) & (found <= 0.5) & inside, (found > 0.5) & inside
    outlined, sure = (
        np.bincount(pieces[where], values[where], count) / np.maximum(np.bincount(pieces[where], minlength=count), 1)
        for where, values in ((rim, ramp(step, 0.06, 0.2)), (body, belief))
    )
    return ramp(outlined + 1.5 * sure, *_CONVINCING).astype(np.float32)[pieces]


def _smoothed_within_edges(planes: list[Matte], picture: Picture, stiffness: float) -> list[Matte]:
    """The fast global smoother (Min et al., 2014)."""
    turned = cv2.transpose(picture)
    steps = (np.diff(each, axis=0, append=each[-1:]) for each in (turned, picture))
    ties = [np.exp(-np.sqrt(channel_sum(step * step)) / _EDGE) for step in steps]
    for share in (0.76, 0.19, 0.05):
        for each in ties:
            planes = [cv2.transpose(plane) for plane in planes]
            _solve_columns(tuple(planes), np.float32(share * stiffness) * each)
    return planes


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _solve_columns(planes: tuple[Matte, ...], ties: Matte) -> None:
    """Thomas's algorithm, in place, down all columns at once. `ties` hold each row to the next."""
    height, width = planes[0].shape
    carried, none = np.zeros((height, width), np.float32), np.zeros(width, np.float32)
    slack, scale = none.copy(), none.copy()
    for y in range(height):
        before, after = ties[y - 1] if y else none, ties[y] if y < height - 1 else none
        for x in range(width):
            # `slack` is 1 - `carried`, kept apart because float32 would lose it where the ties are stiff.
            free = np.float32(1) + before[x] * slack[x]
            scale[x] = np.float32(1) / (free + after[x])
            carried[y, x], slack[x] = after[x] * scale[x], free * scale[x]
        for plane in planes:
            row, above = plane[y], plane[y - 1] if y else none
            for x in range(width):
                row[x] = (row[x] + before[x] * above[x]) * scale[x]
    for plane in planes:
        for y in range(height - 2, -1, -1):
            for x in range(width):
                plane[y, x] += carried[y, x] * plane[y + 1, x]
