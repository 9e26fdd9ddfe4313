"""What one browser tab has loaded and clicked, and the settings and the command line that this amounts to."""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

import yaml

from editors.base import Mask
from editors.errors import VisCtrlError
from editors.extras import has_extra, install_command
from multiview.editing import looks
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame, SequenceViews, Views
from multiview.running.run import Run
from multiview.running.store import Store, digest
from multiview.settings import Settings, Subject
from multiview.subjects import selection
from multiview.subjects.keeping import Kept
from multiview.subjects.tracking import mask_in
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import MediaFiles, read_picture, write_png
from scenes.media.stills import FORMATS
from visctrl.cli.flags import as_flags
from visctrl.page.tasks import Task
from visctrl.scene import capture_views, is_capture

Kind = Literal["image", "video", "scene"]
Clicks = list[tuple[str, int, int]]
"""In the order made: "point", "exclude", "keep" or "corner", x, y."""
OF_THE_ANCHOR = "keep", "corner"
"""The kinds of click that select nothing, and count in one view only."""


@dataclass
class Source:
    path: Path
    kind: Kind
    views: Views
    could_be_either: bool = False
    """A video or bare photos: a clip, or a capture that is yet to be posed."""
    index: int = 0
    """The view that is shown."""
    clicks: dict[int, Clicks] = field(default_factory=dict)
    words: str = ""
    words_at: int = 0

    @classmethod
    def open(cls, path: Path, as_scene: bool = False, colour_space: str | None = None) -> "Source":
        if path.suffix.lower() in FORMATS and path.is_file():
            return cls(path, "image", open_photo(path, colour_space))
        if has_extra("scene") and is_capture(path):
            return cls(path, "scene", capture_views(path))
        if as_scene:
            return cls(path, "scene", capture_views(path), could_be_either=True)
        try:
            return cls(path, "video", open_clip(path, colour_space=colour_space), could_be_either=True)
        except VisCtrlError as error:
            hint = "" if has_extra("scene") else f" For a 3D capture, first run: {install_command('scene')}"
            raise VisCtrlError(f"{error}{hint}") from None

    @property
    def selected(self) -> list[int]:
        """The views in which the user said where the subject is. The first is the anchor; the rest correct it."""
        clicked = [index for index, clicks in self.clicks.items() if _points(clicks)]
        return list(dict.fromkeys([self.words_at] * bool(self.words) + clicked))

    @property
    def anchor(self) -> int:
        """The view that the edit starts from."""
        return [*self.selected, *(index for index, clicks in self.clicks.items() if clicks), self.index][0]

    def places(self, kind: str, index: int) -> list[list[int]]:
        return [[x, y] for each, x, y in self.clicks.get(index, []) if each == kind]

    def keep_and_corners(self) -> dict[str, Any]:
        """As settings."""
        for index in self.clicks.keys() - {self.anchor}:
            if any(self.places(kind, index) for kind in OF_THE_ANCHOR):
                raise self.off_the_anchor(f"Undo those clicks in {self.unit} {index}")
        corners = [number for place in self.places("corner", self.anchor) for number in place]
        return {
            name: given for name, given in (("keep", self.places("keep", self.anchor)), ("corners", corners)) if given
        }

    def off_the_anchor(self, fix: str) -> VisCtrlError:
        return VisCtrlError(f"What to keep, and corners, are marked in {self.unit} {self.anchor}. {fix}.")

    @property
    def unit(self) -> str:
        return "view" if self.kind == "scene" else "frame"

    def set_words(self, words: str) -> None:
        if words.strip() != self.words:
            self.words, self.words_at = words.strip(), self.index

    def hint(self, index: int) -> dict[str, Any]:
        """The selection in one view, as settings."""
        words = {"subject": self.words} if self.words and index == self.words_at else {}
        # Posing may leave out photos, which would shift their numbers.
        at = self.views.name(index) if self.kind == "scene" else index
        return ({"at": at} if at else {}) | words | _points(self.clicks.get(index, []))


@dataclass
class Reference:
    path: Path
    clicks: Clicks = field(default_factory=list)

    def __post_init__(self) -> None:
        self._picture, self._opaque = read_picture(self.path)
        self.frame: Frame = to_frame(self._picture)

    def mask(self, run: Run) -> Mask:
        if self.clicks:
            return selection.select(SequenceViews([self.frame]), Subject(**_points(self.clicks)), run)[1]
        return looks.reference_mask(self._picture, Subject(), run) if self._opaque is None else self._opaque


class Session:
    def __init__(self, working_folder: Path, base: Mapping[str, Any]) -> None:
        """`base` holds the settings that were typed after `visctrl ui`."""
        self.folder = Path(tempfile.mkdtemp(prefix="tab-", dir=working_folder))
        self.base = dict(base)
        self.source: Source | None = None
        self.references: list[Reference] = []
        self.shown_reference = 0
        self.preset_notes: dict[str, str] = {}
        self.by_words = self.inverted = False
        """Whether the victoria preset is chosen, and Invert: both change what is marked."""
        self.has_decal = False
        """It needs no selection."""
        self._copies: dict[str, Path] = {}
        self.task: Task | None = None
        self.orbit: Path | None = None
        """A scene that is finished and not yet shown."""
        self._settings, self._store = Settings(**base), Store()

    @property
    def run(self) -> Run:
        """A new one for each selection, because a run belongs to one thread."""
        return Run(self._settings, MediaFiles(), store=self._store)

    def own_copy(self, upload: str) -> Path:
        """Under a short path, for the command line's sake: Gradio's holds a 64-digit hash."""
        if upload not in self._copies:
            copy = self.folder / str(len(self._copies) + 1) / Path(upload).name
            copy.parent.mkdir(exist_ok=True)
            copy.hardlink_to(upload)
            self._copies[upload] = copy
        return self._copies[upload]

    def set_references(self, paths: Sequence[Path]) -> None:
        known = {reference.path: reference for reference in self.references}
        self.references, self.shown_reference = [], 0
        self.references = [known.get(path) or Reference(path) for path in paths]

    def mask(self, source: Source) -> Mask | None:
        """What will be edited in the shown view; None if that is only known during the edit."""
        if not source.selected and (self.by_words or self.has_decal) and not self.inverted:
            return None
        if source.selected and source.index not in source.selected:
            return None
        if len(source.selected) > 1:
            anchor, *corrections = map(source.hint, source.selected)
            subject = Subject.model_validate(anchor | {"corrections": corrections, "invert": self.inverted})
            return mask_in(source.views, subject, source.index, self.run)
        return selection.select(source.views, Subject(**source.hint(source.index)), self.run)[1] ^ self.inverted

    def kept(self, source: Source) -> Mask | None:
        """What was clicked to keep in the shown view."""
        if not (places := source.places("keep", source.index)):
            return None
        subject = Subject.model_validate(source.hint(source.index) | {"keep": places, "invert": self.inverted})
        return Kept(source.views, subject, self.run).mask(source.index)

    def prepare_for_clicks(self, frame: Frame) -> None:
        """SAM takes a second to look at a new picture, and a moment for each click after that."""
        middle = frame.shape[1] // 2, frame.shape[0] // 2
        with suppress(VisCtrlError):
            selection.select(SequenceViews([frame]), Subject(point=(middle,)), self.run)

    def values(self, source: Source, form: Mapping[str, Any]) -> dict[str, Any]:
        """The settings of the edit that the page shows. What has no flag goes into a file that a flag names."""
        chosen = {"preset": form["preset"]}
        unchanged = Settings(**self.base | chosen)
        decal = self.own_copy(form["decal"]) if form.get("decal") else None
        for name, value in {**form, "colour": form.get("colour", "").strip() or None, "decal": decal}.items():
            if value not in (None, attrgetter(name)(unchanged)):
                group, _, setting = name.rpartition(".")
                (chosen.setdefault(group, {}) if group else chosen)[setting] = value
        anchor, *corrections = map(source.hint, source.selected or [source.anchor])
        anchor |= source.keep_and_corners()
        if corrections:
            text = yaml.safe_dump([anchor | {"corrections": corrections}], default_flow_style=None, sort_keys=False)
            anchor = {"subjects": self.folder / f"subject-{digest(text)[:8]}.yaml"}
            anchor["subjects"].write_text(text)
        look: dict[str, Any] = {"reference": [reference.path for reference in self.references]}
        if any(reference.clicks for reference in self.references):
            look["reference_mask"] = [self._saved_mask(reference) for reference in self.references]
        return look | anchor | self.base | chosen

    def _saved_mask(self, reference: Reference) -> Path:
        path = self.folder / f"mask-{digest((str(reference.path), reference.clicks))[:8]}.png"
        if not path.exists():
            write_png(path, reference.mask(self.run))
        return path


def output_name(source: Source) -> str:
    return {"image": "edited.png", "video": "edited.mp4", "scene": "edited"}[source.kind]


def command_line(source: Source, values: Mapping[str, Any]) -> str:
    return shlex.join(["visctrl", source.kind, str(source.path), *as_flags(values), "--output", output_name(source)])


def _points(clicks: Clicks) -> dict[str, Any]:
    points: dict[str, list[list[int]]] = {}
    for kind, x, y in clicks:
        if kind not in OF_THE_ANCHOR:
            points.setdefault(kind, []).append([x, y])
    return points
