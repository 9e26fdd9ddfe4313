"""Colours and corners, from the ways in which people write them."""

import difflib
import re
from collections.abc import Mapping
from itertools import chain
from numbers import Integral, Real
from typing import Any

from PIL import ImageColor

from editors.errors import VisCtrlError

SPELLINGS = {"color": "colour"}
BARE_HEX = re.compile(r"[0-9a-fA-F]{6}")
_COLOUR_FORMS = "a CSS name such as navy, or six hex digits such as '#005AC8'"


def respelt(values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by the schema's own names."""
    for other, own in SPELLINGS.items():
        if other in values and own in values:
            raise VisCtrlError(f"'{other}' and '{own}' are the same setting. Give only one of them.")
    return {SPELLINGS.get(name, name): value for name, value in values.items()}


def as_hex(colour: Any) -> str | None:
    if colour is None:
        return None
    channels = _read_colour(colour.strip()) if isinstance(colour, str) else _channels(colour)
    if not all(0 <= each <= 255 for each in channels):
        raise ValueError("red, green and blue go from 0 to 255")
    return "#{:02X}{:02X}{:02X}".format(*map(round, channels))


def _read_colour(text: str) -> tuple[int, ...]:
    name = "".join(text.lower().split())
    try:
        channels = ImageColor.getrgb(f"#{name}" if BARE_HEX.fullmatch(name) else name)
    except ValueError:
        nearest = difflib.get_close_matches(name, ImageColor.colormap, n=1, cutoff=0.75)
        raise ValueError(f"give {_COLOUR_FORMS}" + (f". The nearest name is {nearest[0]}" if nearest else "")) from None
    if channels[3:] not in ((), (255,)):
        raise ValueError("paint has no alpha. Leave that out, and lower --strength")
    return channels[:3]


def _channels(colour: Any) -> list[float]:
    channels = list(colour) if hasattr(colour, "__iter__") else []
    if len(channels) != 3 or not all(isinstance(each, Real) for each in channels):
        raise ValueError(f"give three numbers for red, green and blue, {_COLOUR_FORMS}")
    are_shares = max(channels) <= 1 and not all(isinstance(each, Integral) for each in channels)
    return [float(each) * (255 if are_shares else 1) for each in channels]


def flattened(corners: Any) -> Any:
    """Four points are as good as eight numbers."""
    are_points = isinstance(corners, list | tuple) and all(isinstance(each, list | tuple) for each in corners)
    numbers = list(chain(*corners)) if are_points else corners
    if isinstance(numbers, list | tuple) and len(numbers) != 8:
        raise ValueError("give X and Y for each of four corners")
    return numbers


def check_quadrilateral(corners: tuple[float, ...]) -> None:
    points = [complex(x, y) for x, y in zip(corners[::2], corners[1::2], strict=True)]
    sides = [points[index] - points[index - 1] for index in range(4)]
    # Y runs down, so a clockwise turn is positive.
    turns = [(sides[index - 1].conjugate() * sides[index]).imag for index in range(4)]
    if min(turns) <= 0:
        fault = "they go anticlockwise" if max(turns) < 0 else "their outline crosses itself, is dented or is flat"
        raise ValueError(f"{fault}. Give the top left, top right, bottom right and bottom left, in that order")
