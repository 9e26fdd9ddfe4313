"""The edit that a draft asks for: which controls count, what it still lacks, its settings and its command line."""

import shlex
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import yaml

from editors.errors import VisCtrlError
from multiview.running.run import Run
from multiview.running.store import digest
from multiview.settings import Settings
from multiview.settings.agreement import check_agreement
from visctrl.cli.flags import as_flags
from visctrl.page.inputs.draft import DIALS, SELECTING, Draft
from visctrl.page.inputs.marking import Choice, Marked
from visctrl.page.inputs.presets import Presets
from visctrl.page.inputs.references import Reference, what_to_take
from visctrl.page.inputs.sources import Source
from visctrl.page.inputs.uploads import Uploads

_LACKING = {
    "reference": "Nothing says what the subject should become. Add a reference, or choose Colour, Words or Decal.",
    "colour": "There is no colour. Pick one, or type its name.",
    "words": "There are no words. Describe what the result should show.",
    "decal": "There is no decal. Add a picture to put on the surface.",
}
DIAL_NAMES: dict[str, str] = {name: "size" if name == "patch.scale" else name for name in DIALS}


class Recipe:
    """A control that does not count is neither shown nor used, so no two controls can contradict each other."""

    def __init__(self, draft: Draft, presets: Presets, uploads: Uploads) -> None:
        self.draft, self._presets, self._uploads = draft, presets, uploads
        self.needs_preset = draft.look in ("reference", "words")
        self.preset = draft.preset if self.needs_preset and draft.preset in presets.settings else presets.start
        self.unchanged = presets.settings[self.preset]
        self._spec = self.unchanged.spec

    @cached_property
    def dials(self) -> dict[str, Any]:
        """Those that count, with their values."""
        every: dict[str, Any] = {name: self.draft.dials.get(name, attrgetter(name)(self.unchanged)) for name in DIALS}
        lays = self.draft.look == "reference" and self._spec.traits.paints
        counts = {
            "transfer": lays,
            "patch.scale": lays and every["transfer"] != "colour",
            "angle": lays and every["transfer"] in ("auto", "tile"),
            # Paint stays within the subject's outline.
            "grow": self.draft.look == "decal" or not self.is_quick,
            "prompt": not self.is_quick,
        }
        return {name: value for name, value in every.items() if counts.get(name, True)}

    @property
    def is_quick(self) -> bool:
        """Whether a preview can follow the dials."""
        return not self.needs_preset or self._spec.traits.paints

    @property
    def takes_corners(self) -> bool:
        return self.draft.look == "decal" or "angle" in self.dials

    @property
    def takes_words(self) -> bool:
        accepts = set(self._spec.accepts)
        return self.draft.look == "words" or (
            self.draft.look == "reference" and {"reference", "edit_prompt"} <= accepts
        )

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        given = self.draft.references if self.draft.look == "reference" else ()
        return tuple(Reference(self._uploads[each.id], each.marks) for each in given)

    def choice(self, source: Source) -> Choice:
        draft, words, last = self.draft, self.draft.words.strip(), len(source.views) - 1
        marks = tuple(
            each for each in draft.marks if each.view <= last and (self.takes_corners or each.kind != "corner")
        )
        start = min(draft.words_at if words else 0 if marks else draft.view, last)
        finds_its_place = draft.look == "decal" or (self.needs_preset and self._spec.traits.finds_subject)
        keep_mask = self._uploads[draft.keep_mask] if draft.keep_mask else None
        invert = bool(self.dials["invert"])
        return Choice(source, self.preset, marks, words, start, invert, keep_mask, not finds_its_place)

    def check(self, choice: Choice) -> None:
        """Raise for whatever can be told without a model."""
        look = self.draft.look
        wanted = {"reference": "reference", "words": "edit_prompt"}.get(look)
        if wanted and self._spec.accepts and wanted not in self._spec.accepts:
            what, others = "words" if look == "words" else "reference", self._presets.reading(wanted)
            raise VisCtrlError(f"{self.preset} reads no {what}. Choose {' or '.join(others)}.")
        given = self._given()
        settings = Settings(**given)
        if not getattr(settings, wanted or look) and (self._spec.accepts or not wanted):
            raise VisCtrlError(_LACKING[look])
        choice.check()
        corners = choice.places("corner")
        if len(corners) != 4 and (corners or look == "decal"):
            fix = "Choose Corner, and click them clockwise from its top left"
            raise VisCtrlError(f"The plane has {len(corners)} of its four corners. {fix}.")
        settings = Settings(**given, corners=corners) if corners else settings
        for subject in settings.all_subjects():
            check_agreement(subject, settings)

    def _given(self) -> dict[str, Any]:
        """All but what is marked."""
        draft = self.draft
        look: dict[str, Any] = {
            "reference": [reference.path for reference in self.references],
            "colour": draft.look == "colour" and draft.colour.strip(),
            "edit_prompt": self.takes_words and draft.edit_prompt.strip(),
            "decal": draft.look == "decal" and draft.decal and self._uploads[draft.decal],
        }
        values: dict[str, Any] = {name: given for name, given in look.items() if given}
        values |= self._presets.base | {"preset": self.preset}
        for name, value in self._moved().items():
            group, _, setting = name.rpartition(".")
            values |= {group: values.get(group, {}) | {setting: value}} if group else {name: value}
        return values

    def _moved(self) -> dict[str, Any]:
        return {name: value for name, value in self.dials.items() if value != attrgetter(name)(self.unchanged)}

    def values(self, marked: Marked, run: Run) -> dict[str, Any]:
        """The settings. What has no flag goes into a file that a flag names."""
        subject, folder = marked.values(), self._uploads.folder
        if "corrections" in subject:
            listed = [{name: str(value) if isinstance(value, Path) else value for name, value in subject.items()}]
            text = yaml.safe_dump(listed, default_flow_style=None, sort_keys=False)
            subject = {"subjects": folder / f"subject-{digest(text)[:12]}.yaml"}
            if not subject["subjects"].exists():
                subject["subjects"].write_text(text)
        return self._given() | what_to_take(self.references, marked.choice.invert, folder, run) | subject

    def options(self, source: Source, output: Path) -> dict[str, Any]:
        """The job's, besides its settings."""
        draft = self.draft
        assert draft.source
        options = {
            "splat_format": source.kind == "scene" and draft.splat_format,
            "save_passes": draft.save_passes and output.with_name(f"{output.stem}-passes"),
        }
        return {name: given for name, given in options.items() if given} | draft.source.aim

    def command_line(self, source: Source, values: dict[str, Any], output: str) -> str:
        flags = as_flags(values | self.options(source, Path(output)) | {"output": Path(output)})
        return shlex.join(["visctrl", source.kind, str(source.path), *flags])

    def in_words(self, choice: Choice) -> list[str]:
        """The inputs besides the source, for a result's label."""
        given, source = self._given(), choice.source
        clicks = sum(mark.kind in SELECTING for mark in choice.marks)
        selection = [f"“{choice.words}”"] * bool(choice.words) + [f"{clicks} click{'s' * (clicks > 1)}"] * bool(clicks)
        where = f" from {source.unit} {choice.anchor}" * (len(source.views) > 1)
        said = [
            " + ".join(path.name for path in given.get("reference", ())),
            given.get("colour"),
            "edit_prompt" in given and f"“{given['edit_prompt']}”",
            "decal" in given and f"decal {given['decal'].name}",
            self.needs_preset and self.preset,
            (selection or choice.needs_subject) and (" and ".join(selection) or "most prominent subject") + where,
            "decal" not in given and choice.places("corner") and "4 corners",
            (choice.keep_mask or choice.places("keep")) and "parts kept",
            *(DIAL_NAMES[name] + ("" if value is True else f" {value}") for name, value in self._moved().items()),
        ]
        return [each for each in said if each]
