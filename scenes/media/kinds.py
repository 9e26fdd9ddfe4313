"""Telling what a file holds from its first bytes, whatever its name."""

import re
from pathlib import Path

from editors.errors import VisCtrlError

_PICTURES = {
    "PNG16": rb"\x89PNG.{20}\x10",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(....){0,6}avi[fs]",
    "HEIF": rb"....ftyp(he[iv][cmsx]|m[is]f1)",
    "BMP": rb"BM",
    "GIF": rb"GIF8",
    "EXR": rb"v/1\x01",
    "DPX": rb"SDPX|XPDS",
}
# In turn: mp4 and mov, Matroska, AVI, MXF, MPEG-TS and other MPEG streams, ASF, and those that spell their name.
_VIDEO = (
    rb"....(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3|RIFF....(AVI |WEBP)|\x06\x0e\+4|G.{187}G|\0{2,3}\x01|0&\xb2u"
    rb"|GIF8|FLV|OggS|DKIF|YUV4MPEG|nut/"
)
_HEAD_BYTES = 256


def picture_kind(path: Path) -> str | None:
    head = _head(path)
    return next((kind for kind, signature in _PICTURES.items() if re.match(signature, head, re.DOTALL)), None)


def begins_like_video(path: Path) -> bool:
    return bool(re.match(_VIDEO, _head(path), re.DOTALL))


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
