"""Colour spaces by name, such as ACEScg or a camera's log. They are those of OpenColorIO's built-in studio config."""

from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from editors.errors import VisCtrlError

LINEAR = "Linear Rec.709 (sRGB)"
ENCODED_SRGB = "sRGB Encoded Rec.709 (sRGB)"
FILM_LOG = "ADX10"
_CONFIG = "ocio://studio-config-latest"
_SHORT_NAMES = {"log": FILM_LOG, "cineon": FILM_LOG, "rec709": "Rec.1886 Rec.709 - Display", "srgb": ENCODED_SRGB}
_SAME_CHROMATICITY = 0.002
"""Files state primaries to three or four places; the closest distinct ones differ by ten times this."""


@cache
def _config() -> Any:
    import OpenImageIO

    return OpenImageIO.ColorConfig(_CONFIG)


def known_space(name: str) -> str | None:
    """The full name for a name or an alias in any case."""
    index = _config().getColorSpaceIndex(_SHORT_NAMES.get(name.lower(), name))
    return _config().getColorSpaceNameByIndex(index) if index >= 0 else None


def named_space(name: str | None) -> str | None:
    """`known_space` for what a user typed."""
    if name is None or (full := known_space(name)):
        return name and full
    names = {each.lower(): each for each in _config().getColorSpaceNames()}
    near = [names[each] for each in get_close_matches(name.lower(), names, cutoff=0.4)]
    offered = ", ".join(f"'{each}'" for each in dict.fromkeys([*near, "linear", "sRGB", "ACEScg", "log"]))
    raise VisCtrlError(f"No colour space is named '{name}'. Give --colour-space a name such as {offered}.")


def linear_space_with(chromaticities: tuple[float, ...]) -> str | None:
    """The linear space whose red, green, blue and white have these x and y."""
    for name in filter(is_linear, _config().getColorSpaceNames()):
        own = _config().get_chromaticities(name)
        if own and np.allclose(own, chromaticities, rtol=0, atol=_SAME_CHROMATICITY):
            return name
    return None


def is_linear(name: str) -> bool:
    return _config().isColorSpaceLinear(name)


def converted(values: np.ndarray, source: str, target: str) -> np.ndarray:
    if source == target:
        return values
    import OpenImageIO

    picture = OpenImageIO.ImageBuf(np.ascontiguousarray(values, np.float32))
    result = OpenImageIO.ImageBufAlgo.colorconvert(picture, source, target, False, colorconfig=_CONFIG)
    assert not result.has_error, result.geterror()
    return np.asarray(result.get_pixels())
