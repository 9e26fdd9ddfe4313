"""Between a file's own RGB signal and the sRGB that editors work in."""

from dataclasses import dataclass
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from editors.base import Picture
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from scenes.media.spaces import ENCODED_SRGB, LINEAR, converted

# Codes of ITU-T H.273, which video streams and PNG's cICP chunk share.
BT709, UNSPECIFIED, BT2020, DISPLAY_P3 = 1, 2, 9, 12
PQ, HLG = 16, 18

SRGB = ImageCms.createProfile("sRGB")
_TO_BT709 = {
    BT2020: np.array([[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]),
    DISPLAY_P3: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0787, 1.0983]]),
}
_KNEE = 0.6
"""HDR light above this share of diffuse white is compressed to fit into sRGB."""
_HDR_PEAK = 1000 / 203
"""Editors see up to 1,000 nits, and diffuse white is 203 (ITU-R BT.2408)."""
BRIGHTEST_LIGHT = float(np.finfo(np.float16).max)
_LEVELS = np.linspace(0, 1, 65536)


@dataclass(frozen=True)
class ColourSpace:
    """What RGB values mean: a video's primaries and transfer curve, an ICC profile, or a name. By default, sRGB."""

    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    profile: bytes | None = None
    name: str | None = None
    """As OpenColorIO knows it. Editors see its light past white dimmed to white, in its own hue."""

    @classmethod
    def named(cls, name: str) -> "ColourSpace":
        return cls() if name == ENCODED_SRGB else cls(name=name)

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_wide(self) -> bool:
        """Whether the video tags call for a conversion. BT.601 and BT.709 signals pass as sRGB, as on most screens."""
        return self.is_hdr or self.primaries in _TO_BT709

    def to_srgb(self, signal: Picture) -> Picture:
        if self.name:
            light, past_white = _light(signal, self.name)
            return to_float(_curves(UNSPECIFIED)[1][to_words(light / past_white)])
        if self.profile and (transforms := _icc_transforms(self.profile)):
            return _apply_icc(signal, transforms[0])
        if not self.is_wide:
            return signal
        light, shown = _curves(self.transfer)
        return to_float(shown[cv2.transform(light[to_words(signal)], self._matrix)])

    def from_srgb(self, picture: Picture, replaced: Picture | None = None) -> Picture:
        """If the picture takes the place of a signal that went past white, it is brightened as that was dimmed."""
        if self.name:
            light = to_float(_curves(UNSPECIFIED)[0][to_words(picture)])
            return converted(light if replaced is None else light * _light(replaced, self.name)[1], LINEAR, self.name)
        if self.profile and (transforms := _icc_transforms(self.profile)):
            return _apply_icc(picture, transforms[1])
        if not self.is_wide:
            return picture
        signal, light = _inverse_curves(self.transfer)
        return to_float(signal[cv2.transform(light[to_words(picture)], np.linalg.inv(self._matrix))])

    def to_frame(self, signal: Frame) -> Frame:
        """`to_srgb` for a whole 8-bit picture, without passing through floats."""
        if self.name:
            return to_frame(self.to_srgb(to_float(signal)))
        if self.profile and (transforms := _icc_transforms(self.profile)):
            return np.asarray(transforms[0].apply(Image.fromarray(signal)))
        if not self.is_wide:
            return signal
        light, shown = _curves(self.transfer)
        return to_bytes(shown[None])[0][cv2.transform(cv2.LUT(signal, light[::257].copy()), self._matrix)]

    @property
    def _matrix(self) -> np.ndarray:
        return _TO_BT709.get(self.primaries, np.eye(3))


def _light(signal: Picture, name: str) -> tuple[Picture, np.ndarray]:
    """Linear light in sRGB's primaries, and how many times white each pixel is, or 1."""
    light = np.nan_to_num(converted(signal, name, LINEAR)).clip(0, BRIGHTEST_LIGHT)
    red, green, blue = np.moveaxis(light, 2, 0)
    return light, np.maximum(np.maximum(red, green), np.maximum(blue, 1))[..., None]


def to_float(samples: np.ndarray) -> np.ndarray:
    """8- or 16-bit samples, from 0 to 1. Floats stay as they are."""
    return samples if samples.dtype.kind == "f" else samples * np.float32(1 / np.iinfo(samples.dtype).max)


def to_bytes(samples: np.ndarray) -> np.ndarray:
    """Samples of any depth, in 8 bits."""
    if samples.dtype.kind == "f":
        return to_frame(samples)
    return samples if samples.dtype == np.uint8 else cv2.convertScaleAbs(samples, alpha=1 / 257)


def to_words(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1, in 16 bits."""
    return (np.clip(values, 0, 1) * 65535 + 0.5).astype(np.uint16)


@lru_cache(8)
def _icc_transforms(profile: bytes) -> tuple[Any, Any] | None:
    """To sRGB and back; nothing for sRGB itself, whose many profiles differ only by rounding."""
    own = ImageCms.ImageCmsProfile(BytesIO(profile))
    description = ImageCms.getProfileDescription(own).lower()
    if description.startswith("srgb") and "linear" not in description:
        return None
    return ImageCms.buildTransform(own, SRGB, "RGB", "RGB"), ImageCms.buildTransform(SRGB, own, "RGB", "RGB")


def _apply_icc(values: Picture, transform: Any) -> Picture:
    # Pillow's transforms are 8-bit. Carrying the remainder across keeps 16-bit gradients smooth.
    coarse = to_frame(values)
    converted = np.asarray(transform.apply(Image.fromarray(coarse)))
    return np.clip(to_float(converted) + values - to_float(coarse), 0, 1)


def _exact_curves(transfer: int) -> tuple[np.ndarray, np.ndarray]:
    """Signal to light as a share of the peak, and that light to sRGB, at 65,536 even steps. Both only rise."""
    if transfer == HLG:
        # ITU-R BT.2100's inverse OETF, then its system gamma for 1,000 nits, on each channel.
        high = (np.exp((_LEVELS - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light, peak = np.where(_LEVELS <= 0.5, _LEVELS**2 / 3, high) ** 1.2, _HDR_PEAK
    elif transfer == PQ:
        # BT.2100's EOTF.
        power = _LEVELS ** (1 / 78.84375)
        nits = 1e4 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        light, peak = nits / 1000, _HDR_PEAK
    else:
        light, peak = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4), 1.0
    # Extended Reinhard above the knee: smooth there, 1 at the peak, and invertible, so that edits go back to HDR.
    excess = np.maximum(_LEVELS * peak - _KNEE, 0) / (1 - _KNEE)
    fitted = np.minimum(_LEVELS * peak, _KNEE) + (1 - _KNEE) * excess / (1 + excess * (1 - 1 / excess[-1]))
    return light, np.where(fitted <= 0.0031308, fitted * 12.92, 1.055 * fitted ** (1 / 2.4) - 0.055)


@cache
def _curves(transfer: int) -> list[np.ndarray]:
    return [to_words(curve) for curve in _exact_curves(transfer)]


@cache
def _inverse_curves(transfer: int) -> list[np.ndarray]:
    return [to_words(np.interp(_LEVELS, curve, _LEVELS)) for curve in _exact_curves(transfer)]
