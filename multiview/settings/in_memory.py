"""Arrays, tensors and Pillow images where a setting names a file. Flags and YAML see only the path."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from PIL import ExifTags, Image
from pydantic import BeforeValidator, InstanceOf, PlainSerializer, ValidationInfo

from editors.errors import VisCtrlError

if TYPE_CHECKING:
    import numpy as np

MOST_CHANNELS = 4
type Pixels = np.ndarray | Image.Image


class InMemory:
    """Stands in for the path of a picture or, if it holds several, of a clip.

    One picture is copied, since settings never change. Several are read from the caller's sequence on demand.
    """

    def __init__(self, pictures: Sequence[Any], role: str) -> None:
        self._name = f"<{role} in memory>"
        self._pictures = [copied(pictures[0], self._name)] if len(pictures) == 1 else pictures

    def __len__(self) -> int:
        return len(self._pictures)

    def __repr__(self) -> str:
        return self._name

    def pixels(self, number: int = 0) -> Pixels:
        return copied(self._pictures[number], f"Frame {number} of {self}")

    def content_keys(self) -> list[str]:
        return [content_key(self.pixels(number)) for number in range(len(self))]


def has_pixels(value: Any) -> bool:
    """Whether it is a Pillow image, or an array of any library."""
    return isinstance(value, Image.Image) or len(getattr(value, "shape", ())) >= 2


def is_indexable(value: Any) -> bool:
    is_other = isinstance(value, str | bytes | Mapping) or getattr(value, "shape", None) == ()
    return hasattr(value, "__len__") and hasattr(value, "__getitem__") and not is_other


def is_stack(value: Any) -> bool:
    """Whether an array holds a picture at each index: it has four axes, or three of which the last is no channel."""
    shape: Sequence[int] = getattr(value, "shape", ())
    return len(shape) > 3 or (len(shape) == 3 and shape[2] > MOST_CHANNELS)


def copied(value: Any, name: object) -> Pixels:
    """A Pillow image or a NumPy array that nobody else holds."""
    import numpy as np

    if not has_pixels(value):
        raise VisCtrlError(f"{name} is of type {type(value).__name__}. Give an array, a tensor or a Pillow image.")
    if isinstance(value, Image.Image):
        try:
            image = value.copy()
        # Pillow asserts that an image's file is still open.
        except (OSError, ValueError, AssertionError) as error:
            reason = str(error) or "its file is closed"
            raise VisCtrlError(f"{name} can't be read ({reason}). Open it again, and call its load().") from None
        image.format = value.format
        return image
    if hasattr(value, "detach"):
        # NumPy has no bfloat16.
        value = (value.float() if str(value.dtype).endswith("bfloat16") else value).numpy(force=True)
    return np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value).copy()


def content_key(pixels: Pixels) -> str:
    import numpy as np

    about: list[Any] = []
    if isinstance(pixels, Image.Image):
        tags = [pixels.info.get(name) for name in ("icc_profile", "nclx_profile", "transparency")]
        turn = pixels.getexif().get(ExifTags.Base.Orientation)
        about = [pixels.mode, pixels.format, pixels.getpalette(None), turn, tags]
    array = np.ascontiguousarray(pixels)
    digest = hashlib.sha256(repr((about, array.shape, array.dtype.str)).encode())
    digest.update(array.data)
    return digest.hexdigest()


def as_several(value: Any, is_mask: bool = False) -> Any:
    """For a setting that lists pictures: one of them as a list, and a batch as its pictures."""
    # A picture with three axes may have its channels first. A mask seldom has channels.
    if is_stack(value) and (is_mask or len(value.shape) > 3):
        return list(value)
    return [value] if isinstance(value, str | PathLike | InMemory) or has_pixels(value) else value


def _one_or_per_view(value: Any, info: ValidationInfo) -> Any:
    role = info.field_name or "picture"
    if has_pixels(value) and not is_stack(value):
        return InMemory([value], role)
    if isinstance(value, Iterator):
        value = [copied(each, f"One of <{role} in memory>") for each in value]
    return InMemory(value, role) if is_indexable(value) and len(value) and has_pixels(value[0]) else value


def _one(value: Any, info: ValidationInfo) -> Any:
    return InMemory([value], info.field_name or "picture") if has_pixels(value) else value


Place = Path | InMemory
"""Where a picture, or a picture for each view, is to be found."""
_Setting = Path | Annotated[InstanceOf[InMemory], PlainSerializer(str, when_used="json")]
OnePicture = Annotated[_Setting, BeforeValidator(_one)]
"""A setting that names a picture file."""
OneOrPerView = Annotated[_Setting, BeforeValidator(_one_or_per_view)]
"""A setting that names a picture file, or a folder or a clip with a picture for each view."""
