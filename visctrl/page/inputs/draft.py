"""A draft: all that one tab has chosen. The tab owns it, and sends it whole with every question and every job."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from editors.settings import Schema
from multiview.running.store import digest
from multiview.settings import MOST_POINTS, MOST_REFERENCES
from visctrl.scene import SplatFormat, Vector

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
"""Of an upload, a job or a tab. The tab makes it up, so a draft names a file from the moment that it is dropped."""
Share = Annotated[float, Field(ge=0, le=1)]
Dial = Literal["strength", "exposure", "transfer", "patch.scale", "angle", "invert", "grow", "feather", "prompt"]
DIALS: tuple[Dial, ...] = get_args(Dial)
SELECTING = "point", "exclude", "box"
OF_THE_ANCHOR = "keep", "corner"
"""The kinds of mark that select nothing, and count in one view only."""


class Mark(Schema):
    """A click, in shares of the picture's sides. Two of kind `box` are its opposite corners."""

    kind: Literal["point", "exclude", "box", "keep", "corner"]
    view: int = Field(default=0, ge=0)
    x: Share
    y: Share


class Opening(Schema):
    """An upload, and how it is to be seen."""

    id: Id
    as_scene: bool = False
    look_at: Vector | None = None
    distance: float | None = None
    up: Vector | None = None

    @property
    def aim(self) -> dict[str, Any]:
        return self.model_dump(include={"look_at", "distance", "up"}, exclude_none=True)


class MarkedReference(Schema):
    id: Id
    marks: tuple[Mark, ...] = Field(default=(), max_length=MOST_POINTS)


class Draft(Schema):
    source: Opening | None = None
    view: int = Field(default=0, ge=0)
    """The one that the slider is at."""
    marks: tuple[Mark, ...] = ()
    words: str = ""
    words_at: int = Field(default=0, ge=0)
    keep_mask: Id | None = None
    look: Literal["reference", "colour", "words", "decal"] = "reference"
    references: tuple[MarkedReference, ...] = Field(default=(), max_length=MOST_REFERENCES)
    colour: str = ""
    edit_prompt: str = ""
    decal: Id | None = None
    preset: str
    dials: dict[Dial, bool | int | float | str] = Field(default_factory=dict)
    """Those that the user moved."""
    save_passes: bool = False
    splat_format: SplatFormat | None = None

    @property
    def uploads(self) -> list[str]:
        named = self.source and self.source.id, self.keep_mask, self.decal, *(each.id for each in self.references)
        return [each for each in named if each]

    @property
    def key(self) -> str:
        """Equal for drafts that ask for the same edit. Once something is marked, the view that is shown has no say."""
        return digest(self.model_dump(exclude={"view"} if self.marks or self.words else None))


def places(marks: Iterable[Mark], kind: str, size: tuple[int, int]) -> list[list[int]]:
    """The pixels under the marks of one kind, in a picture of this size."""
    width, height = size
    shares = ((mark.x, mark.y) for mark in marks if mark.kind == kind)
    return [[min(int(x * width), width - 1), min(int(y * height), height - 1)] for x, y in shares]


def hint_of(marks: Iterable[Mark], size: tuple[int, int]) -> dict[str, Any]:
    """What one picture's marks select, as settings. Half a box is nothing yet."""
    marks = list(marks)
    hint: dict[str, Any] = {kind: places(marks, kind, size) for kind in ("point", "exclude")}
    if len(ends := places(marks, "box", size)) == 2:
        across, down = map(sorted, zip(*ends, strict=True))
        hint["box"] = [across[0], down[0], across[1] + 1, down[1] + 1]
    return {name: given for name, given in hint.items() if given}
