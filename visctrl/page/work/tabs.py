"""All that a tab shows, derived from its draft.

Asking never waits: what takes time is started in the background, and a later answer has it. So no tab holds on to one
of the few connections that a browser gives all of them.
"""

import threading
import time
from typing import Any
from urllib.parse import urlencode

import numpy as np

from editors.errors import VisCtrlError
from multiview.editing.looks import load_look
from multiview.pictures.layers import to_frame
from multiview.settings import Subject
from visctrl.jobs.readiness import check_preset
from visctrl.page.inputs.draft import Draft, Opening
from visctrl.page.inputs.marking import Choice, Marked, prepare_for_clicks
from visctrl.page.inputs.recipe import Recipe
from visctrl.page.inputs.references import what_to_take
from visctrl.page.inputs.sources import Source
from visctrl.page.showing.pictures import as_jpeg, overlay
from visctrl.page.work.bench import Bench
from visctrl.page.work.jobs import NO_SOURCE
from visctrl.page.work.slots import Outcome, Slot
from visctrl.page.work.tasks import Task

Answer = dict[str, Any]

_FORGOTTEN_AFTER = 600
"""Seconds. Browsers let a hidden tab ask only once a minute."""
_USED_PIXELS = 480


class Tab:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._source: Slot[Source] = Slot()
        self._marked: Slot[Marked] = Slot()
        self._overlay: Slot[Answer] = Slot()
        self._used: Slot[Answer] = Slot()
        self._clicks: Slot[None] = Slot()
        self._presets: dict[str, Slot[Answer]] = {name: Slot() for name in bench.presets.settings}
        self._overlay_of: Marked | None = None
        self.lock, self.asked = threading.Lock(), time.monotonic()

    def answer(self, draft: Draft, reference: int) -> Answer:
        """`reference` is the number of the one that is shown."""
        bench, self.asked = self._bench, time.monotonic()
        recipe, missing = bench.recipe(draft), [each for each in draft.uploads if each not in bench.uploads]
        presets = {name: self._readiness(name) for name in self._presets}
        parts: dict[str, Answer] = {}
        marked: Outcome[Marked] = Outcome()
        problem = None if draft.source else NO_SOURCE
        if (how := draft.source) and how.id not in missing:
            opened = self._source.outcome(how, lambda _: bench.source(how))
            parts["source"] = _described(opened.value, how) if opened.value else self._told(opened)
            if opened.value and draft.keep_mask not in missing:
                choice = recipe.choice(opened.value)
                marked = self._marked.outcome(choice, lambda task: bench.marked(choice, task))
                view = min(draft.view, len(opened.value.views) - 1)
                parts["marking"] = {"view": view, "anchor": choice.anchor} | self._marking(marked, view)
                problem = None if missing else self._problem(recipe, choice)
        else:
            self.drop_source()
        if draft.look == "reference" and reference < len(draft.references):
            is_early = missing or marked.is_busy or parts.get("source", {}).get("busy")
            used = {"busy": True} if is_early else self._use_of(recipe, reference, marked.value)
            parts["used"] = used | {"id": draft.references[reference].id}
        return parts | {
            "key": draft.key,
            "missing": missing,
            "dials": recipe.dials,
            "takes": {"preset": recipe.needs_preset, "words": recipe.takes_words, "corners": recipe.takes_corners},
            "is_quick": recipe.is_quick,
            "presets": presets,
            "problem": problem,
            "busy": any(each.get("busy") for each in (*parts.values(), *presets.values())),
        }

    def drop_source(self) -> None:
        for slot in self._marked, self._overlay, self._clicks:
            slot.clear()

    def _told(self, outcome: Outcome[Any]) -> Answer:
        if outcome.is_busy:
            return {"busy": True, "progress": outcome.progress}
        return {"fault": self._bench.wording.reworded(outcome.fault)} if outcome.fault else outcome.value or {}

    def _readiness(self, preset: str) -> Answer:
        def check(_: Task[Answer]) -> Answer:
            missing = check_preset(self._bench.presets.settings[preset])
            return {"note": f"Its first use downloads {' and '.join(missing)}." if missing else ""}

        return self._told(self._presets[preset].outcome(None, check))

    def _problem(self, recipe: Recipe, choice: Choice) -> str | None:
        try:
            recipe.check(choice)
        except VisCtrlError as error:
            return self._bench.wording.reworded(str(error))
        return None

    def _marking(self, found: Outcome[Marked], view: int) -> Answer:
        if not (marked := found.value):
            self._overlay.clear()
            return {"note": "Looking for the subject…"} | self._told(found)
        bench, choice = self._bench, marked.choice
        settings, source = bench.presets.settings[choice.preset], choice.source

        def draw(task: Task[Answer]) -> Answer:
            picture = overlay(*marked.in_view(view, bench.run(settings, task)))
            return {"overlay": picture and bench.show(picture, ".png"), "note": _advice(marked, view)}

        is_followed = view != choice.anchor or len(choice.selected) > 1
        note = {"note": f"Following the subject to this {source.unit}…" if is_followed else ""}
        if is_followed and self._overlay.is_busy and self._overlay_of is marked and self._overlay.key != (marked, view):
            # Tracking that is broken off is lost, and scrubbing on would break it off again and again.
            return note | {"busy": True}
        self._overlay_of, drawn = marked, self._overlay.outcome((marked, view), draw)
        if not drawn.is_busy:
            self._clicks.outcome(
                (source, view), lambda task: prepare_for_clicks(source, view, bench.run(settings, task))
            )
        return note | self._told(drawn)

    def _use_of(self, recipe: Recipe, number: int, marked: Marked | None) -> Answer:
        """What the edit takes from a reference, by the edit's own code. For scenery that depends on the selection."""
        bench, references, invert = self._bench, recipe.references, bool(recipe.dials["invert"])
        scenery = marked if marked and marked.is_scenery else None

        def take(task: Task[Answer]) -> Answer:
            run = bench.run(recipe.unchanged, task)
            values = {"reference": [each.path for each in references]}
            values |= what_to_take(references, invert, bench.uploads.folder, run)
            own: dict[str, Any] = {name: [each[number]] for name, each in values.items()}
            shown = None
            if scenery and scenery.subject is not None:
                shown = scenery.choice.source.views.frame(scenery.choice.anchor), scenery.subject
            (used,) = load_look(Subject(invert=invert, **own), run, shown).references
            dimmed = np.where(used.mask[..., None], used.picture, 0.1 + 0.12 * used.picture)
            return {"picture": bench.show(as_jpeg(to_frame(dimmed), longest=_USED_PIXELS))}

        return self._told(self._used.outcome((references, number, invert, scenery), take))


class Tabs:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tabs: dict[str, Tab] = {}

    def answer(self, name: str, draft: Draft, reference: int) -> Answer:
        for other, tab in list(self._tabs.items()):
            if time.monotonic() - tab.asked > _FORGOTTEN_AFTER:
                self._tabs.pop(other, None)
                tab.drop_source()
        tab = self._tabs.setdefault(name, Tab(self._bench))
        with tab.lock:
            return tab.answer(draft, reference)


def _described(source: Source, how: Opening) -> Answer:
    described = {
        "how": how.model_dump(),
        "name": source.path.name,
        "kind": source.kind,
        "unit": source.unit,
        "count": len(source.views),
        "could_be_either": source.could_be_either,
        "views": f"/views?{urlencode({'source': how.model_dump_json()})}",
    }
    if source.capture and source.is_splat_file:
        return described | {"turns": source.turns, "aim": source.capture.aim.given()}
    return described


def _advice(marked: Marked, view: int) -> str:
    choice = marked.choice
    if view != choice.anchor and view not in choice.selected and marked.subject is not None:
        return f"The subject is followed here from {choice.source.unit} {choice.anchor}. Click any part that is wrong."
    if choice.words and not marked.words:
        return f"“{choice.words}” found nothing, so your clicks select."
    if choice.invert:
        return "Inverted: the marked area will be edited. Click the subject that should stay as it is."
    if marked.subject is None:
        return "The edit needs no selection. To keep it to one subject, click that."
    if not choice.selected:
        return "The marked area is the most prominent subject. To edit something else, click it."
    return "The marked area will be edited. Click any part that is missing."
