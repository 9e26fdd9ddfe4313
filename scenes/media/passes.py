"""Writing each subject's passes as EXR."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import numpy as np

from editors.pixels.filters import size_of
from multiview.pictures.geometry import Box
from multiview.pictures.passes import BLANK, Passes
from scenes.media.plates import writing_rows


class PassFolder:
    """`subject-0/matte/NAME.exr`, and so on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True)

    def __call__(self, subject: int, name: str, size: tuple[int, int], passes: Passes) -> None:
        home = self._folder / f"subject-{subject}"
        with ExitStack() as stack:
            files = {}
            for kind in BLANK:
                path = home / kind / PurePosixPath(name).with_suffix(".exr")
                path.parent.mkdir(parents=True, exist_ok=True)
                # Half floats would place a 4K picture only to the nearest two pixels.
                depth = "float" if kind == "stmap" else "half"
                files[kind] = stack.enter_context(writing_rows(path, size, "Y" if kind == "matte" else "RGB", depth))
            for band, box, planes in _bands(passes, size):
                for kind, write in files.items():
                    rows = np.full((*band.size[::-1], 1 if kind == "matte" else 3), BLANK[kind], np.float32)
                    rows[:, box.x0 : box.x1] = planes.get(kind, BLANK[kind])
                    write(band.y0, rows)
        if passes.tile is not None and not (home / "tile.exr").exists():
            with writing_rows(home / "tile.exr", size_of(passes.tile), "RGB", "half") as write:
                write(0, passes.tile)


def _bands(passes: Passes, size: tuple[int, int]) -> Iterator[tuple[Box, Box, dict[str, np.ndarray]]]:
    """All of a view's rows in order, each band with the part of it that has passes, and those."""
    width, done = size[0], 0
    for box, planes in passes.strips():
        yield from ((band, band, {}) for band in Box(0, done, width, box.y0).strips())
        yield Box(0, box.y0, width, box.y1), box, planes
        done = box.y1
    yield from ((band, band, {}) for band in Box(0, done, *size).strips())
