"""The folder of results. It outlasts the server, and a later one lists what it holds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from editors.errors import VisCtrlError
from scenes.media.io import open_clip, open_photo
from visctrl.page.inputs.sources import Kind, Source
from visctrl.page.showing.pictures import COMPARED_PIXELS, as_jpeg, split_between, write_stand_in

FOLDER = "visctrl-results"
_SUFFIXES = {"image": ".png", "video": ".mp4", "scene": ""}
_THUMBNAIL_PIXELS = 320
_STEM_BYTES = 120
"""File systems take 255, and temporary names are longer than final ones."""


class Record(BaseModel):
    """What a result was made from."""

    kind: Kind
    source: str
    inputs: list[str]
    notes: list[str]
    began: float
    split: float = 0.5
    """For a photo's comparison."""


def name_for(source: Source, number: int = 1) -> str:
    stem = source.path.name if source.path.is_dir() else source.path.stem
    # In a scene's name a dot would pass for a suffix, and anywhere % or # for a pattern of frames.
    stem = "".join("_" if letter in ".%#" else letter for letter in stem).encode()[:_STEM_BYTES].decode(errors="ignore")
    return f"{stem}-edited{f'-{number}' * (number > 1)}{_SUFFIXES[source.kind]}"


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._aside = folder / ".page"
        """For each result, a folder with its record and what the page shows of it."""
        self.records: dict[str, Record] = {}
        for path in self._aside.glob("*/record.json"):
            with suppress(OSError, ValidationError):
                self.records[path.parent.name] = Record.model_validate_json(path.read_bytes())

    def __contains__(self, name: str) -> bool:
        return name in self.records and (self.folder / name).exists()

    def aside(self, name: str) -> Path:
        return self._aside / name

    @contextmanager
    def new(self, source: Source) -> Iterator[Path]:
        """A place that no result has, whichever server made it."""
        try:
            # Other users of the computer are not to see them.
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._aside.mkdir(exist_ok=True)
            name = next(name for number in count(1) if self._claim(name := name_for(source, number)))
        except OSError as error:
            fix = "Start the page in a folder that you can write in"
            raise VisCtrlError(f"Can't keep results in {self.folder}: {error.strerror}. {fix}.") from None
        try:
            yield self.folder / name
        finally:
            if name not in self.records:
                shutil.rmtree(self.aside(name), ignore_errors=True)

    def _claim(self, name: str) -> bool:
        with suppress(FileExistsError):
            if not (self.folder / name).exists():
                self.aside(name).mkdir()
                return True
        return False

    def add(self, output: Path, source: Source, record: Record) -> None:
        aside = self.aside(output.name)
        try:
            film = output / "before_after.mp4" if record.kind == "scene" else output
            views = open_photo(output) if record.kind == "image" else open_clip(film)
            frame = views.frame(len(views) // 2)
            if record.kind == "scene":
                frame = frame[:, frame.shape[1] // 2 :]
            (aside / "thumbnail.jpg").write_bytes(as_jpeg(frame, source.pixel_shape, _THUMBNAIL_PIXELS))
            if record.kind == "image":
                record.split = split_between(before := source.views.frame(0), frame)
                for name, each in (("before.jpg", before), ("after.jpg", frame)):
                    (aside / name).write_bytes(as_jpeg(each, longest=COMPARED_PIXELS))
            else:
                write_stand_in(film, aside / "stand-in.mp4")
        finally:
            self.records[output.name] = record
            (aside / "record.json").write_text(record.model_dump_json(), encoding="utf-8")

    def card(self, name: str) -> dict[str, Any]:
        """A result, for the page."""
        record, address = self.records[name], f"/results/{quote(name)}"
        parts = {"image": ("before", "after"), "video": ("film",), "scene": ("film", "orbit")}[record.kind]
        addresses = {part: f"{address}/{part}" for part in (*parts, "thumbnail", "download")}
        return record.model_dump() | addresses | {"id": name, "name": name, "state": "done"}
