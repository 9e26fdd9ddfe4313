"""An array or a Pillow image as the still that a file of the same content would give, and back."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from editors.base import Mask, Matte
from editors.errors import VisCtrlError
from multiview.settings.in_memory import MOST_CHANNELS, Pixels
from scenes.media.colour import ColourSpace
from scenes.media.masks import LOSSY_KINDS, mask_of_picture, palette_labels
from scenes.media.rasters import Still, check_photo_size
from scenes.media.stills import orientation_of, still_of_image

_FAR_ABOVE, _FAR_BELOW = 2, -0.25
"""Further from 0 to 1 than a filter overshoots."""
_STRAY_SHARE = 0.01
_PROBED = 64
"""The range of floats is judged on about this many rows and columns."""


@dataclass(frozen=True)
class Given:
    """A picture, and the form in which the caller gave it."""

    still: Still
    channels: np.ndarray
    """RGB or RGBA, last, in the caller's dtype."""
    are_channels_first: bool = False

    def changed_to(self, edited: Still, matte: Matte) -> np.ndarray:
        """In the caller's form, with the caller's own values where the matte is 0."""
        channels = self.channels.copy()
        np.copyto(channels[..., :3], edited.samples, casting="unsafe", where=matte[..., None] > 0)
        return np.ascontiguousarray(np.moveaxis(channels, 2, 0)) if self.are_channels_first else channels


def given_picture(pixels: Pixels, name: object) -> Given:
    given = _given(pixels, name)
    kind = given.channels.dtype
    if kind.kind == "f":
        _check_range(given.still.samples, name)
    elif given.still.is_deep and (kind.kind, kind.itemsize) != ("u", 2):
        raise VisCtrlError(f"{name} is {kind} with values past 255. Give uint8, uint16, or floats from 0 to 1.")
    return given


def given_mask(pixels: Pixels, name: object) -> Mask:
    if isinstance(pixels, Image.Image) and (labelled := palette_labels(pixels)) is not None:
        return labelled
    is_lossy = isinstance(pixels, Image.Image) and pixels.format in LOSSY_KINDS
    return mask_of_picture(_given(pixels, name).still, is_lossy)


def _given(pixels: Pixels, name: object) -> Given:
    if isinstance(pixels, Image.Image):
        if pixels.mode[0] not in "IF" and min(pixels.size):
            check_photo_size(name, *pixels.size)
            still = still_of_image(pixels, name)
            return Given(still, still.channels())
        # Pillow would cut these to 8 bits.
        pixels = orientation_of(pixels).view(np.asarray(pixels))
    array = pixels[0] if pixels.ndim == 4 and len(pixels) == 1 else pixels
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or not array.size or min(array.shape[0], array.shape[2]) > MOST_CHANNELS:
        raise VisCtrlError(
            f"{name} has the shape {pixels.shape}. Give one picture, with its 1 to 4 channels last or first."
        )
    are_channels_first = array.shape[2] > MOST_CHANNELS
    array = np.moveaxis(array, 0, 2) if are_channels_first else array
    check_photo_size(name, array.shape[1], array.shape[0])
    array = array * np.uint8(255) if array.dtype == bool else array
    # Grey becomes RGB, since an edit brings colours of its own.
    array = array[..., [0, 0, 0, 1][: array.shape[2] + 2]] if array.shape[2] < 3 else array
    return Given(Still.of_channels(_as_files_hold(array, name), ColourSpace()), array, are_channels_first)


def _as_files_hold(array: np.ndarray, name: object) -> np.ndarray:
    """In 8 or 16 bits or float32. Other whole numbers take the fewest bits that hold them."""
    if array.dtype.kind == "f":
        return np.ascontiguousarray(array, np.float32)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return np.ascontiguousarray(array, f"u{array.itemsize}")
    if array.dtype.kind not in "iu" or array.min() < 0:
        fault = f"{array.dtype} with negative values" if array.dtype.kind == "i" else array.dtype
        raise VisCtrlError(f"{name} is {fault}. Give uint8, uint16, or floats from 0 to 1.")
    largest = int(array.max())
    return np.ascontiguousarray(array.clip(0, min(largest, 65535)), np.uint8 if largest <= 255 else np.uint16)


def _check_range(samples: np.ndarray, name: object) -> None:
    """Floats in another scale would be edited as a white or a black picture. Highlights past 1 are no such sign."""
    probe = samples[:: len(samples) // _PROBED + 1, :: samples.shape[1] // _PROBED + 1]
    if 2 * np.count_nonzero(probe > _FAR_ABOVE) > np.count_nonzero(probe):
        fix = "Divide it by its white, such as 255"
    elif np.mean(probe < _FAR_BELOW) > _STRAY_SHARE:
        fix = "Undo its normalisation, such as by (x + 1) / 2"
    else:
        return
    span = f"{np.nanmin(samples):.3g} to {np.nanmax(samples):.3g}"
    raise VisCtrlError(f"{name} holds floats from {span}, and not from 0 to 1. {fix}.")
