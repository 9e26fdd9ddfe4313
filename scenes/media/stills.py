"""Picture files, read and written at their own depth and with their own colour profile."""

import struct
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from editors.errors import VisCtrlError
from scenes.media.colour import SRGB, ColourSpace, to_bytes, to_float, to_words
from scenes.media.kinds import picture_kind
from scenes.media.rasters import MAX_PHOTO_PIXELS, Header, Orientation, Still, check_photo_size, damaged_picture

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
    ".exr": ("EXR", {}),
    ".dpx": ("DPX", {}),
}
KINDS_IN_WORDS = "PNG, JPEG, TIFF, WebP, AVIF, HEIC, EXR or DPX"
# Each kind goes straight to its reader: `Image.open` would hand PostScript to Ghostscript, and knows HEIF only once
# that is registered for the whole process.
_PILLOW_READERS = {
    "PNG": "PIL.PngImagePlugin:PngImageFile",
    "PNG16": "PIL.PngImagePlugin:PngImageFile",
    "JPEG": "PIL.JpegImagePlugin:JpegImageFile",
    "TIFF": "PIL.TiffImagePlugin:TiffImageFile",
    "WEBP": "PIL.WebPImagePlugin:WebPImageFile",
    "AVIF": "PIL.AvifImagePlugin:AvifImageFile",
    "HEIF": "pillow_heif:HeifImageFile",
    "BMP": "PIL.BmpImagePlugin:BmpImageFile",
    "GIF": "PIL.GifImagePlugin:GifImageFile",
}
_PLATE_KINDS = "EXR", "DPX", "TIFF"
"""OpenImageIO reads these. It takes a while to load, so the common kinds stay with Pillow."""
_PNG_HEADER_END = 33
_LIMIT_LOCK = threading.Lock()


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """A picture of which Pillow has read only the header."""
    kind = picture_kind(path)
    if kind not in _PILLOW_READERS:
        raise VisCtrlError(f"{path} is not a picture. Use {KINDS_IN_WORDS}.")
    with _faults_of(path), _header_by(resolve_name(_PILLOW_READERS[kind]), path) as image:
        check_photo_size(path, *image.size)
        yield image


def _header_by(reader: Callable[[Path], Image.Image], path: Path) -> Image.Image:
    """Pillow's limit of pixels is below what phones take. It is the whole process's, so it is lifted only for this."""
    with _LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS
        try:
            return reader(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def _faults_of(path: object) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise VisCtrlError(f"{path} is past the limit of {MAX_PHOTO_PIXELS:,} pixels. Scale it down first.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error, ImageCms.PyCMSError) as error:
        raise damaged_picture(path, error) from None


def orientation_of(image: Image.Image) -> Orientation:
    """What is left to do after decoding: the TIFF and HEIF decoders turn the picture themselves."""
    if image.format in ("TIFF", "HEIF") or (image.format == "PNG" and "exif" not in image.info):
        return Orientation()
    return Orientation.of_exif(image.getexif().get(ExifTags.Base.Orientation))


def read_header(path: Path) -> Header:
    if picture_kind(path) in _PLATE_KINDS:
        from scenes.media import plates

        return plates.read_header(path)
    with opened(path) as image:
        return Header(image.size, orientation_of(image), image.has_transparency_data)


def read_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the header."""
    header = read_header(path)
    return header.orientation.pair(*header.stored_size)


def is_animated(path: Path) -> bool:
    if picture_kind(path) not in ("PNG", "PNG16", "WEBP", "AVIF", "GIF"):
        return False
    with opened(path) as image:
        return getattr(image, "is_animated", False)


def read_still(path: Path, colour_space: str | None = None) -> Still:
    """Greyscale, palette and CMYK pictures become RGB, since an edit brings colours of its own.

    `colour_space` is a full name from `spaces`, and takes the place of the file's tags.
    """
    if (kind := picture_kind(path)) in _PLATE_KINDS:
        from scenes.media import plates

        still = plates.read_plate(path, kind)
    else:
        still = _read_with_pillow(path)
    still = _checked_rgb(still, path)
    return replace(still, space=ColourSpace.named(colour_space)) if colour_space else still


def still_of_image(image: Image.Image, name: object) -> Still:
    """A Pillow image of 8 bits, as its file would be read."""
    with _faults_of(name):
        return _checked_rgb(_decoded(image, _space_of(image)), name)


def _checked_rgb(still: Still, name: object) -> Still:
    with _faults_of(name):
        still = _as_rgb(still)
        # A broken profile is reported now, with the file's name.
        still.space.to_frame(np.zeros((1, 1, 3), np.uint8))
    return still


def _read_with_pillow(path: Path) -> Still:
    with opened(path) as image:
        orientation, space = orientation_of(image), _space_of(image, path)
        if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
            import pillow_heif

            channels = np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False))
        elif picture_kind(path) == "PNG16":
            # Pillow would cut it to 8 bits, and OpenImageIO's PNG reader fails once decord has loaded its libraries.
            decoded = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if decoded is None:
                raise damaged_picture(path, "its 16-bit data can't be decoded")
            channels = _swap_red_and_blue(decoded)
        else:
            return _decoded(image, space)
        channels = np.dstack([channels] * 3) if channels.ndim == 2 else channels
        return Still.of_channels(orientation.apply(channels), space)


def _decoded(image: Image.Image, space: ColourSpace) -> Still:
    orientation = orientation_of(image)
    if image.mode == "CMYK" and _model_of(space) == b"CMYK":
        return Still(orientation.apply(np.asarray(image)), None, space)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return Still.of_channels(orientation.apply(np.asarray(image if image.mode == mode else image.convert(mode))), space)


def _model_of(space: ColourSpace) -> bytes:
    """What the profile describes."""
    return space.profile[16:20] if space.profile else b"RGB "


def _as_rgb(still: Still) -> Still:
    """Inks and 8-bit greys go through their profile to sRGB."""
    model = _model_of(still.space)
    if model == b"RGB " and still.samples.shape[2] == 3:
        return still
    if still.samples.shape[2] == 4:
        image = Image.frombytes("CMYK", still.size, still.samples.tobytes())
    elif model == b"GRAY" and not still.is_deep:
        image = Image.fromarray(still.samples[..., 0])
    else:
        return replace(still, space=ColourSpace())
    shown = ImageCms.profileToProfile(image, BytesIO(still.space.profile or b""), SRGB, outputMode="RGB")
    return Still(np.asarray(shown), still.alpha)


def _space_of(image: Image.Image, path: Path | None = None) -> ColourSpace:
    if profile := image.info.get("icc_profile"):
        return ColourSpace(profile=profile)
    if nclx := image.info.get("nclx_profile"):
        return ColourSpace(nclx["color_primaries"], nclx["transfer_characteristics"])
    if path and image.format == "PNG":
        with path.open("rb") as file:
            _, found, tags = file.read(4096).partition(b"IDAT")[0].partition(b"\0\0\0\4cICP")
        if found:
            return ColourSpace(*tags[:2])
    return ColourSpace()


def check_picture_suffix(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise VisCtrlError(f"Can't write a picture named '{path.name}'. End it in one of {', '.join(FORMATS)}.")


def write_still(path: Path, still: Still) -> None:
    """The format follows the suffix. Of a photo's metadata only the colour profile is kept, so no location is."""
    check_picture_suffix(path)
    name, options = FORMATS[path.suffix.lower()]
    if name in ("EXR", "DPX"):
        from scenes.media import plates

        plates.write_plate(path, still, name)
        return
    if name != "TIFF" or still.origin:
        still = still.portable()
    if name == "PNG":
        path.write_bytes(encode_png(still.channels(), still.space))
        return
    if still.space.is_wide:
        # Of these formats only PNG carries video colour tags.
        still = Still(to_words(to_float(still.samples)), _deep(still.alpha), still.space).untagged()
    channels, profile = still.samples if name == "JPEG" else still.channels(), still.space.profile
    if name == "TIFF" and (still.is_deep or still.is_premultiplied):
        import tifffile

        alpha = None if still.alpha is None else ["assocalpha" if still.is_premultiplied else "unassalpha"]
        tifffile.imwrite(path, channels, photometric="rgb", extrasamples=alpha, compression="zlib", iccprofile=profile)
    elif name == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(Image.fromarray(to_bytes(channels))).save(path, icc_profile=profile, **options)
    else:
        Image.fromarray(to_bytes(channels)).save(path, name, icc_profile=profile, **options)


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
