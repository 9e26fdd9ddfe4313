"""What every reader refuses, in the same words."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from editors.errors import VisCtrlError

MAX_GAUSSIANS = 100_000_000


def check_count(path: Path, count: int) -> None:
    if count > MAX_GAUSSIANS:
        raise VisCtrlError(f"{path} has {count:,} Gaussians, past the limit of {MAX_GAUSSIANS:,}. Crop it first.")


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Inside, these exceptions mean that the file is damaged. So do the OSErrors of decoders, which have no number."""
    faults: tuple[type[Exception], ...] = OSError, *damage
    try:
        yield
    except faults as error:
        if isinstance(error, OSError) and error.errno:
            raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
        raise VisCtrlError(f"{path} is cut short or damaged. Export or copy it again.") from None
