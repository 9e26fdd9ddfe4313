"""From a draft's clicks and words to what will be edited, in the view that they are in and in any other."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from editors.base import Mask
from editors.errors import VisCtrlError
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.subjects.keeping import Kept
from multiview.subjects.scenery import is_backdrop
from multiview.subjects.selection import select
from multiview.subjects.tracking import mask_in
from visctrl.page.inputs.draft import OF_THE_ANCHOR, SELECTING, Mark, hint_of, places
from visctrl.page.inputs.sources import Source


@dataclass(frozen=True)
class Choice:
    """All that decides what is marked. Equal ones mark the same, so it is the key of that work."""

    source: Source
    preset: str
    marks: tuple[Mark, ...]
    words: str
    start: int
    """The view of the words, or else the one to start from if nothing is marked."""
    invert: bool
    keep_mask: Path | None
    needs_subject: bool
    """Otherwise the edit finds its own place, as words and decals do."""

    @cached_property
    def selected(self) -> list[int]:
        """The views in which the user said where the subject is. The first is the anchor; the rest correct it."""
        clicked = dict.fromkeys(mark.view for mark in self.marks if mark.kind in SELECTING)
        return list(dict.fromkeys([self.start] * bool(self.words) + [view for view in clicked if self.hint(view)]))

    @property
    def anchor(self) -> int:
        """The view that the edit starts from."""
        return [*self.selected, *(mark.view for mark in self.marks), self.start][0]

    def hint(self, view: int) -> dict[str, Any]:
        return hint_of((mark for mark in self.marks if mark.view == view), self.source.views.size(view))

    def places(self, kind: str) -> list[list[int]]:
        return places(self.marks, kind, self.source.views.size(self.anchor))

    def check(self) -> None:
        unit = self.source.unit
        if stray := next(
            (each for each in self.marks if each.kind in OF_THE_ANCHOR and each.view != self.anchor), None
        ):
            fix = f"Undo those clicks in {unit} {stray.view}"
            raise VisCtrlError(f"What to keep, and corners, are marked in {unit} {self.anchor}. {fix}.")
        if self.hint(self.anchor).keys() == {"exclude"} and not self.words:
            raise VisCtrlError("Click the subject too, and not only what to exclude.")


@dataclass(frozen=True, eq=False)
class Marked:
    """A choice, found in its anchor."""

    choice: Choice
    words: str
    """Those that count. Words that find nothing give way to clicks."""
    subject: Mask | None
    """Before `invert`. None where the edit finds its own place."""
    kept: Mask | None

    @classmethod
    def of(cls, choice: Choice, run: Run) -> "Marked":
        choice.check()
        views, anchor, words = choice.source.views, choice.anchor, choice.words
        hint, mask = {"at": anchor, **choice.hint(anchor)}, None
        if words:
            try:
                mask = select(views, Subject(subject=words, **hint), run)[1]
            except VisCtrlError:
                if not hint.keys() & {"point", "box"}:
                    raise
                words = ""
        if mask is None and (choice.selected or choice.needs_subject or choice.invert):
            mask = select(views, Subject(invert=choice.invert, **hint), run)[1]
        keeping = {"at": anchor, "keep": choice.places("keep"), "keep_mask": choice.keep_mask, "invert": choice.invert}
        kept = Kept(views, Subject.model_validate(keeping), {} if mask is None else {anchor: mask}, run)
        return cls(choice, words, mask, kept.mask(anchor))

    @cached_property
    def is_scenery(self) -> bool:
        return self.subject is not None and is_backdrop(self.subject)

    def values(self) -> dict[str, Any]:
        """As a subject's settings."""
        choice, at = self.choice, self.choice.source.at
        given = {
            "at": at(choice.anchor),
            "subject": self.words,
            **choice.hint(choice.anchor),
            "keep": choice.places("keep"),
            "keep_mask": choice.keep_mask,
            "corners": [number for place in choice.places("corner") for number in place],
            "corrections": [{"at": at(view), **choice.hint(view)} for view in choice.selected[1:]],
        }
        return {name: value for name, value in given.items() if value}

    def in_view(self, view: int, run: Run) -> tuple[Mask | None, Mask | None]:
        """What is edited and what is kept. The way there is tracked as a run tracks it, which then reuses that."""
        choice, edited, kept = self.choice, self.subject, self.kept
        if view == choice.anchor and len(choice.selected) < 2:
            return None if edited is None else edited ^ choice.invert, kept
        views, place = choice.source.route

        def followed(mask: Mask, **more: Any) -> Mask:
            subject = Subject.model_validate({"at": place[choice.anchor], "mask": mask, **more})
            return mask_in(views, subject, place[view], run)

        if edited is not None:
            corrections = [{"at": place[each], **choice.hint(each)} for each in choice.selected[1:]]
            edited = followed(edited, corrections=corrections, invert=choice.invert)
        given = None
        if choice.keep_mask and run.files.has_one_per_view(choice.keep_mask):
            given = Kept(choice.source.views, Subject(keep_mask=choice.keep_mask), {}, run).mask(view)
        if kept is None or not kept.any() or (given is not None and not choice.places("keep")):
            return edited, given
        return edited, followed(kept) | (False if given is None else given)


def prepare_for_clicks(source: Source, view: int, run: Run) -> None:
    """SAM takes a second to look at a new picture, and a moment for each click after that."""
    frame = source.views.frame(view)
    with suppress(VisCtrlError):
        select(SequenceViews([frame]), Subject(point=((frame.shape[1] // 2, frame.shape[0] // 2),)), run)
