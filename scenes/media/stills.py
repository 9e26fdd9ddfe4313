"""Picture files, read and written at their own depth and with their own colour profile."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from editors.errors import VisCtrlError
from scenes.media.colour import SRGB, ColourSpace, to_bytes, to_float, to_words
from scenes.media.rasters import MAX_PHOTO_PIXELS, Orientation, Still

pillow_heif.register_heif_opener()
# Pillow's own limit is below what phones take today. Ours is checked from the header instead.
Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS

_JPEG = "JPEG", {"quality": 97, "subsampling": 0}
_TIFF = "TIFF", {"compression": "tiff_adobe_deflate"}
_HEIF = "HEIF", {"quality": 90, "chroma": 444}
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".png": ("PNG", {}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": ("WEBP", {"lossless": True, "exact": True, "method": 1}),
    ".avif": ("AVIF", {"quality": 95, "subsampling": "4:4:4"}),
    ".heic": _HEIF,
    ".heif": _HEIF,
    ".bmp": ("BMP", {}),
}
# Only these are tried: Pillow would hand a PostScript file with any suffix to Ghostscript.
_READABLE = [*dict.fromkeys(name for name, _ in FORMATS.values()), "GIF"]
_PNG_HEADER_END = 33


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """A picture of which only the header has been read. Faults while it is open are reported as the file's."""
    try:
        with Image.open(path, formats=_READABLE) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except UnidentifiedImageError:
        raise VisCtrlError(f"{path} is not a picture. Use PNG, JPEG, TIFF, WebP, AVIF or HEIC.") from None
    except Image.DecompressionBombError:
        raise VisCtrlError(f"{path} is past the limit of {MAX_PHOTO_PIXELS:,} pixels. Scale it down first.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
        raise VisCtrlError(f"{path} is damaged ({str(error).strip()}). Export or copy it again.") from None


def orientation_of(image: Image.Image) -> Orientation:
    """What is left to do after decoding: the TIFF and HEIF decoders turn the picture themselves."""
    if image.format in ("TIFF", "HEIF") or (image.format == "PNG" and "exif" not in image.info):
        return Orientation()
    return Orientation.of_exif(image.getexif().get(ExifTags.Base.Orientation))


def read_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the header."""
    with opened(path) as image:
        return orientation_of(image).pair(*image.size)


def read_still(path: Path) -> Still:
    """Greyscale, palette and CMYK pictures become RGB, since an edit brings colours of its own."""
    with opened(path) as image:
        orientation, profile = orientation_of(image), image.info.get("icc_profile") or None
        model = profile[16:20] if profile else None
        space = ColourSpace(profile=profile) if model == b"RGB " else _tagged_space(image, path)
        if (channels := _deep_channels(image, path)) is None:
            if profile and (image.mode, model) in (("CMYK", b"CMYK"), ("L", b"GRAY")):
                image = ImageCms.profileToProfile(image, BytesIO(profile), SRGB, outputMode="RGB") or image
            channels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        still = Still.of_channels(orientation.apply(channels), space)
        # A broken profile is reported now, with the file's name.
        space.to_frame(to_bytes(still.samples[:1, :1]))
        return still


def _tagged_space(image: Image.Image, path: Path) -> ColourSpace:
    if nclx := image.info.get("nclx_profile"):
        return ColourSpace(nclx["color_primaries"], nclx["transfer_characteristics"])
    if image.format == "PNG":
        with path.open("rb") as file:
            _, found, tags = file.read(4096).partition(b"IDAT")[0].partition(b"\0\0\0\4cICP")
        if found:
            return ColourSpace(*tags[:2])
    return ColourSpace()


def _deep_channels(image: Any, path: Path) -> np.ndarray | None:
    """16-bit RGB or RGBA if the file has more than 8 bits, which Pillow would cut off."""
    if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
        samples = np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False))
    elif image.mode.startswith("I") or image.mode == "F":
        samples = np.asarray(image)
        samples = to_words(samples) if image.mode == "F" else np.clip(samples, 0, 65535).astype(np.uint16)
    elif image.mode != "CMYK" and image.tile and ";16" in str(image.tile[0].args) and image.format != "BMP":
        samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if samples is None:
            raise ValueError("its 16-bit data can't be decoded")
        return _swap_red_and_blue(samples)
    else:
        return None
    return np.dstack([samples] * 3) if samples.ndim == 2 else samples


def check_picture_suffix(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise VisCtrlError(f"Can't write a picture named '{path.name}'. End it in one of {', '.join(FORMATS)}.")


def write_still(path: Path, still: Still) -> None:
    """The format follows the suffix. Of the source's metadata only the colour profile is kept, so no location is."""
    check_picture_suffix(path)
    name, options = FORMATS[path.suffix.lower()]
    if name == "PNG":
        path.write_bytes(encode_png(still.channels(), still.space))
        return
    if still.space.is_wide:
        # Of these formats only PNG carries video colour tags.
        still = Still(to_words(still.space.to_srgb(to_float(still.samples))), _deep(still.alpha))
    channels = still.samples if name == "JPEG" else still.channels()
    if name == "TIFF" and still.is_deep:
        import tifffile

        tifffile.imwrite(path, channels, photometric="rgb", compression="zlib", iccprofile=still.space.profile)
    else:
        Image.fromarray(to_bytes(channels)).save(path, name, icc_profile=still.space.profile, **options)


def _deep(samples: np.ndarray | None) -> np.ndarray | None:
    return None if samples is None else to_words(to_float(samples))


def encode_png(channels: np.ndarray, space: ColourSpace | None = None) -> bytes:
    """Grey, RGB or RGBA of 8 or 16 bits. OpenCV writes both depths, and quickly, but no colour chunks."""
    data = cv2.imencode(".png", _swap_red_and_blue(channels))[1].tobytes()
    if space and space.profile:
        chunk = b"iCCP" + b"ICC profile\0\0" + zlib.compress(space.profile)
    elif space and space.is_wide:
        chunk = b"cICP" + bytes([space.primaries, space.transfer, 0, 1])
    else:
        return data
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data[:_PNG_HEADER_END] + framed + data[_PNG_HEADER_END:]


def _swap_red_and_blue(channels: np.ndarray) -> np.ndarray:
    if channels.ndim == 2:
        return channels
    return cv2.cvtColor(channels, cv2.COLOR_RGB2BGR if channels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
