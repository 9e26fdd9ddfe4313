"""EXR, DPX and TIFF in any layout, through OpenImageIO. Plates return unchanged but for the edit."""

import errno
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box, reframe
from scenes.media.colour import ColourSpace, to_float, to_words
from scenes.media.rasters import Header, Orientation, Origin, Still, check_photo_size, damaged_picture
from scenes.media.spaces import FILM_LOG, LINEAR, converted, is_linear, known_space, linear_space_with

_MAIN_LAYERS = "", "rgba", "rgb", "combined", "beauty"
"""What renderers call the finished picture among an EXR's layers."""
_LOSSLESS = "none", "rle", "zip", "zips", "piz"
# The location, and what describes a storage that the copy doesn't share.
_DROPPED = (
    "latitude|longitude|altitude|GPS:.*|textureformat|openexr:(levelmode|lineOrder|luminancechroma)|dpx:ImageDescriptor"
)
_EXACT_WHOLE_NUMBERS = 2**24
"""Channels pass through 32-bit floats, which hold whole numbers up to this."""


@contextmanager
def _opened(path: Path, raw_colour: bool = False) -> Iterator[Any]:
    """The file, at the part that holds its picture."""
    wishes = oiio.ImageSpec()
    wishes["oiio:UnassociatedAlpha"], wishes["oiio:RawColor"] = 1, int(raw_colour)
    file = oiio.ImageInput.open(str(path), wishes)
    if not file:
        raise damaged_picture(path, oiio.geterror())
    try:
        parts = _parts(file) if file.format_name() == "openexr" else [file.spec()]
        if any(spec.deep for spec in parts):
            raise VisCtrlError(f"{path} is a deep EXR. Flatten it first.")
        file.seek_subimage(
            next((number for number, spec in enumerate(parts) if len(_colour_channels(spec)) == 3), 0), 0
        )
        for box in _windows(file):
            check_photo_size(path, *box.size)
        yield file
    finally:
        file.close()


def _parts(file: Any) -> list[Any]:
    specs: list[Any] = []
    while file.seek_subimage(len(specs), 0):
        specs.append(oiio.ImageSpec(file.spec()))
    return specs


def _windows(file: Any) -> tuple[Box, Box]:
    """The picture as shown, and the part of the plane that has samples. They differ only in EXR."""
    spec = file.spec()
    data = Box(spec.x, spec.y, spec.x + spec.width, spec.y + spec.height)
    shown = Box(spec.full_x, spec.full_y, spec.full_x + spec.full_width, spec.full_y + spec.full_height)
    return shown if file.format_name() == "openexr" else data, data


def _colour_channels(spec: Any) -> list[int]:
    """Red, green and blue, or else the one channel that stands for grey."""
    names = [name.lower() for name in spec.channelnames]
    layers = sorted(
        (name.rpartition(".")[0] for name in names), key=lambda layer: layer.rpartition(".")[2] not in _MAIN_LAYERS
    )
    for layer in layers:
        for endings in (("r", "g", "b"), ("red", "green", "blue")):
            wanted = [f"{layer}.{ending}" if layer else ending for ending in endings]
            if set(wanted) <= set(names):
                return [names.index(name) for name in wanted]
    return [names.index("y") if "y" in names else 0]


def _alpha_channel(spec: Any) -> int | None:
    colour = _colour_channels(spec)
    layer = spec.channelnames[colour[0]].rpartition(".")[0].lower()
    wanted = [f"{layer}.{ending}" if layer else ending for ending in ("a", "alpha")]
    found = (number for number, name in enumerate(spec.channelnames) if name.lower() in wanted)
    return next((number for number in found if number not in colour), None)


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        spec = file.spec()
        return Header(_windows(file)[0].size, _orientation(spec), _alpha_channel(spec) is not None)


def _orientation(spec: Any) -> Orientation:
    return Orientation.of_exif(spec.getattribute("Orientation"))


def read_plate(path: Path, kind: str) -> Still:
    """Its space may have a profile for grey or for inks; with the latter, the samples are the four inks."""
    with _opened(path) as file:
        spec = file.spec()
        space, orientation = _tagged_space(spec, kind), _orientation(spec)
        if space.profile and spec.getattribute("tiff:ColorSpace") == "CMYK":
            with _opened(path, raw_colour=True) as inks:
                return Still(orientation.apply(_pixels(inks, path, "uint8", 4)), None, space)
        if kind == "EXR":
            _check_whole_numbers(file, path)
        colour, alpha = _colour_channels(spec), _alpha_channel(spec)
        stored = _pixels(file, path, "float" if kind == "EXR" else oiio.UNKNOWN, max(*colour, alpha or 0) + 1)
        shown, data = _windows(file)
        stored = _as_samples(stored if shown == data else reframe(stored, data, shown))
        return Still(
            orientation.apply(stored if stored.shape[2] == len(colour) == 3 else stored.take((colour * 3)[:3], axis=2)),
            None if alpha is None else orientation.apply(stored[..., alpha].copy()),
            space,
            alpha is not None and (kind == "EXR" or (kind == "TIFF" and _says_premultiplied(path))),
            Origin(path, kind) if kind in ("EXR", "DPX") else None,
        )


def _says_premultiplied(tiff: Path) -> bool:
    """OpenImageIO assumes so of a TIFF that says nothing, such as OpenCV's, whose alpha is straight."""
    import tifffile

    with tifffile.TiffFile(tiff) as file:
        return tifffile.EXTRASAMPLE.ASSOCALPHA in file.pages.first.extrasamples


def _pixels(file: Any, path: Path, sample: Any, channels: int) -> np.ndarray:
    pixels = file.read_image(file.current_subimage(), 0, 0, channels, sample)
    if pixels is None or pixels.ndim != 3:
        raise damaged_picture(path, file.geterror() or "it is a volume")
    return pixels


def _as_samples(stored: np.ndarray) -> np.ndarray:
    if stored.dtype.kind == "f":
        return stored.astype(np.float32, copy=False)
    # Signed and 32-bit integers hold labels or measurements, not shares of their range.
    return stored if stored.dtype in (np.uint8, np.uint16) else np.clip(stored, 0, None).clip(max=65535).astype("u2")


def _check_whole_numbers(file: Any, path: Path) -> None:
    spec = file.spec()
    for number, name in enumerate(spec.channelnames):
        if spec.channelformat(number) == oiio.UINT32:
            values = file.read_image(file.current_subimage(), 0, number, number + 1, "uint32")
            if values is not None and values.max() > _EXACT_WHOLE_NUMBERS:
                raise VisCtrlError(f"The IDs in '{name}' of {path} are too large to keep. Move them to another part.")


def _tagged_space(spec: Any, kind: str) -> ColourSpace:
    if kind == "EXR":
        name = known_space(spec.get_string_attribute("oiio:ColorSpace"))
        primaries = spec.getattribute("chromaticities")
        return ColourSpace.named(name or (primaries and linear_space_with(primaries)) or LINEAR)
    if kind == "DPX":
        # FFmpeg long marked all that it wrote as linear, so that mark means nothing.
        is_log = spec.getattribute("dpx:Transfer") in ("Logarithmic", "Printing density")
        return ColourSpace.named(FILM_LOG) if is_log else ColourSpace()
    profile = spec.getattribute("ICCProfile")
    return ColourSpace(profile=None if profile is None else bytes(profile))


def write_plate(path: Path, still: Still, kind: str) -> None:
    if still.origin and still.origin.kind == kind:
        _rewrite(path, still, still.origin.path)
        return
    if kind == "EXR":
        still = _as_light(still)
        spec = oiio.ImageSpec(*still.size, 3 + (still.alpha is not None), "half")
        spec["oiio:ColorSpace"], spec["compression"] = still.space.name, "zip"
        pixels = still.channels()
    else:
        still = still.portable().untagged()
        spec = oiio.ImageSpec(*still.size, 3 + (still.alpha is not None), "uint16")
        spec["oiio:BitsPerSample"] = 16 if still.is_deep else 10
        pixels = to_words(to_float(still.channels()))
    # Left out, this would be the time of writing, and no two runs would give the same file.
    spec["DateTime"] = ""
    with _writing(path, [spec]) as output:
        output.write_image(pixels)


@contextmanager
def writing_rows(
    path: Path, size: tuple[int, int], channels: str, depth: str
) -> Iterator[Callable[[int, np.ndarray], None]]:
    """An EXR of linear values, written from the top down. The function takes a row's number and the rows from there."""
    spec = oiio.ImageSpec(*size, len(channels), depth)
    spec.channelnames, spec["compression"], spec["DateTime"] = tuple(channels), "zip", ""
    spec["oiio:ColorSpace"] = LINEAR
    with _writing(path, [spec]) as output:

        def write(first: int, rows: np.ndarray) -> None:
            if not output.write_scanlines(first, first + len(rows), 0, np.ascontiguousarray(rows)):
                raise _unwritable(path, output.geterror())

        yield write


def _as_light(still: Still) -> Still:
    """Linear and premultiplied, as programs expect an EXR to be."""
    signal, space = still.straight(), still.space
    if not (space.name and is_linear(space.name)):
        signal = (
            converted(signal, space.name, LINEAR)
            if space.name
            else ColourSpace.named(LINEAR).from_srgb(space.to_srgb(signal))
        )
        space = ColourSpace.named(LINEAR)
    if still.alpha is None:
        return Still(signal, None, space)
    alpha = to_float(still.alpha)
    return Still(signal * alpha[..., None], alpha, space, is_premultiplied=True)


def _rewrite(path: Path, still: Still, original: Path) -> None:
    """A copy of the original, with all its parts, channels and attributes, that has the still's colours."""
    with _opened(original) as file:
        main, (shown, data) = file.current_subimage(), _windows(file)
        spec = oiio.ImageSpec(file.spec())
        pixels = _pixels(file, original, still.samples.dtype.name.replace("float32", "float"), spec.nchannels)
        colour = _colour_channels(spec)
        order = (colour * 3)[:3] + [number for number in range(spec.nchannels) if number not in colour]
        painted = Box.around(np.asarray(still.samples.any(-1)))
        window = data.union(painted.within(Box(-shown.x0, -shown.y0, 0, 0))) if shown != data else data
        pixels = reframe(pixels.take(order, axis=2), data, window)
        visible = window.intersection(shown)
        part = _orientation(spec).view(pixels[visible.within(window).slices])
        part[..., :3] = still.samples if shown == window else still.samples[visible.within(shown).slices]
        specs = _parts(file)
        specs[main] = _respecified(spec, order, window)
        with _writing(path, specs) as output:
            for number, each in enumerate(specs):
                if number:
                    output.open(str(path), each, "AppendSubimage")
                file.seek_subimage(number, 0)
                if not (output.write_image(pixels) if number == main else output.copy_image(file)):
                    raise _unwritable(path, output.geterror())


def _respecified(spec: Any, order: list[int], window: Box) -> Any:
    names = [spec.channelnames[number] for number in order]
    if len(order) > spec.nchannels:
        names[:3] = "R", "G", "B"
    formats = tuple(spec.channelformat(number) for number in order)
    spec.nchannels, spec.channelnames = len(order), tuple(names)
    spec.channelformats = formats if spec.channelformats else ()
    spec.alpha_channel = order.index(spec.alpha_channel) if spec.alpha_channel in order[3:] else -1
    (spec.x, spec.y), (spec.width, spec.height) = window[:2], window.size
    for name in [each.name for each in spec.extra_attribs if re.fullmatch(_DROPPED, each.name)]:
        spec.erase_attribute(name)
    if spec.get_string_attribute("compression", "none") not in _LOSSLESS:
        spec["compression"] = "zip"
    return spec


@contextmanager
def _writing(path: Path, specs: list[Any]) -> Iterator[Any]:
    output: Any = oiio.ImageOutput.create(str(path))
    if not output.open(str(path), specs if len(specs) > 1 else specs[0]):
        raise _unwritable(path, output.geterror())
    try:
        yield output
    finally:
        is_closed = output.close()
    if output.has_error or not is_closed:
        raise _unwritable(path, output.geterror())


def _unwritable(path: Path, reason: str) -> Exception:
    if os.strerror(errno.ENOSPC) in reason:
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return VisCtrlError(f"Can't write {path.name} ({reason.strip()}). Free some space or choose another format.")
