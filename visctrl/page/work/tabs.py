"""All that a tab shows, derived from its draft.

Asking never waits: what takes time is started in the background, and a later answer has it. So no tab holds on to one
of the few connections that a browser gives all of them.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlencode

import numpy as np

from editors.errors import VisCtrlError
from multiview.editing.looks import load_look
from multiview.pictures.layers import to_frame
from multiview.settings import Subject
from multiview.subjects.scenery import is_backdrop
from visctrl.jobs.readiness import check_preset
from visctrl.page.inputs.draft import Draft, Opening
from visctrl.page.inputs.marking import Choice, Marked, prepare_for_clicks
from visctrl.page.inputs.recipe import Recipe
from visctrl.page.inputs.references import what_to_take
from visctrl.page.inputs.sources import Source
from visctrl.page.showing.pictures import as_jpeg, overlay
from visctrl.page.work.bench import Bench
from visctrl.page.work.jobs import NO_SOURCE
from visctrl.page.work.tasks import Queue, Task

T = TypeVar("T")
Answer = dict[str, Any]

_FORGOTTEN_AFTER = 600
"""Seconds. Browsers let a hidden tab ask only once a minute."""
_USED_PIXELS = 480


class Tab:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._slots: dict[str, tuple[object, Task, Queue]] = {}
        self._wanted: set[str] = set()
        self.lock, self.asked = threading.Lock(), time.monotonic()

    def answer(self, draft: Draft, reference: int) -> Answer:
        """`reference` is the number of the one that is shown."""
        bench, self._wanted, self.asked = self._bench, set(), time.monotonic()
        recipe, missing = bench.recipe(draft), [each for each in draft.uploads if each not in bench.uploads]
        answer: Answer = {
            "key": draft.key,
            "missing": missing,
            "dials": recipe.dials,
            "takes": {"preset": recipe.needs_preset, "words": recipe.takes_words, "corners": recipe.takes_corners},
            "is_quick": recipe.is_quick,
            "presets": {name: self._readiness(name) for name in bench.presets.settings},
            "problem": None if draft.source else NO_SOURCE,
        }
        marked: Marked | None = None
        if draft.source and draft.source.id not in missing:
            how = draft.source
            opening: Task[Source] = self._slot("source", how, lambda _: bench.source(how))
            answer["source"] = self._outcome(opening, lambda source: _described(source, how))
            if opening.value and draft.keep_mask not in missing:
                choice = recipe.choice(opening.value)
                marking: Task[Marked] = self._slot("marked", choice, lambda task: bench.marked(choice, task))
                marked, view = marking.value, min(draft.view, len(opening.value.views) - 1)
                answer["marking"] = self._marking(choice, marking, view)
                answer["problem"] = None if missing else self._problem(recipe, choice)
        if draft.look == "reference" and reference < len(draft.references) and not missing:
            is_waiting = answer.get("source", {}).get("busy") or (answer.get("marking") and not marking.has_ended)
            answer["used"] = {"busy": True} if is_waiting else self._used(recipe, reference, marked)
            answer["used"]["id"] = draft.references[reference].id
        for name in self._slots.keys() - self._wanted - {"used"}:
            self._slots.pop(name)[1].cancel()
        return answer | {"busy": any(not task.has_ended for _, task, _ in self._slots.values())}

    def _slot(self, name: str, key: object, work: Callable[[Task[T]], T]) -> Task[T]:
        """The task for these inputs. One for earlier inputs is cancelled, and nobody hears of it again."""
        self._wanted.add(name)
        known, task, queue = self._slots.get(name, (None, None, Queue()))
        if task and known == key:
            return task
        if task:
            task.cancel()

        def in_turn(task: Task[T]) -> T:
            with queue.turn(task):
                return work(task)

        self._slots[name] = key, (task := Task(in_turn)), queue
        return task

    def _outcome(self, task: Task[T], shown: Callable[[T], Answer] = dict) -> Answer:  # type: ignore[assignment]
        if not task.has_ended:
            stage, detail, _ = task.status()
            return {"busy": True, "progress": f"{stage}: {detail}" if detail else ""}
        return {"fault": self._bench.wording.reworded(task.fault)} if task.fault else shown(task.value)  # type: ignore[arg-type]

    def _readiness(self, preset: str) -> Answer:
        def check(_: Task[Answer]) -> Answer:
            missing = check_preset(self._bench.presets.settings[preset])
            return {"note": f"Its first use downloads {' and '.join(missing)}." if missing else ""}

        return self._outcome(self._slot(f"preset {preset}", None, check))

    def _problem(self, recipe: Recipe, choice: Choice) -> str | None:
        try:
            recipe.check(choice)
        except VisCtrlError as error:
            return self._bench.wording.reworded(str(error))
        return None

    def _marking(self, choice: Choice, marking: Task[Marked], view: int) -> Answer:
        bench, settings = self._bench, self._bench.presets.settings[choice.preset]
        about = {"view": view, "anchor": choice.anchor}
        if not (marked := marking.value):
            return about | {"note": "Looking for the subject…"} | self._outcome(marking)

        def draw(task: Task[Answer]) -> Answer:
            picture = overlay(*marked.in_view(view, bench.run(settings, task)))
            return {"overlay": picture and bench.show(picture, ".png"), "note": _advice(marked, view)}

        is_followed = view != choice.anchor or len(choice.selected) > 1
        waiting = {"note": f"Following the subject to this {choice.source.unit}…" if is_followed else "", "busy": True}
        known, task, _ = self._slots.get("overlay", (None, None, None))
        if is_followed and task and not task.has_ended and known != (choice, view) and known[0] == choice:  # type: ignore[index]
            # Tracking that is broken off is lost, and scrubbing on would break it off again and again.
            self._wanted.add("overlay")
            return about | waiting
        drawing = self._slot("overlay", (choice, view), draw)
        if drawing.has_ended and (choice.marks or choice.words or not choice.needs_subject):
            self._slot(
                "clicks",
                (choice.source, view),
                lambda task: prepare_for_clicks(choice.source, view, bench.run(settings, task)),
            )
        return about | (self._outcome(drawing) if drawing.has_ended else waiting)

    def _used(self, recipe: Recipe, number: int, marked: Marked | None) -> Answer:
        """What the edit takes from a reference, by the edit's own code. For scenery that depends on the selection."""
        bench, references, invert = self._bench, recipe.references, bool(recipe.dials["invert"])

        def take(task: Task[Answer]) -> Answer:
            run = bench.run(recipe.unchanged, task)
            values = {"reference": [each.path for each in references]}
            values |= what_to_take(references, invert, bench.uploads.folder, run)
            subject = Subject.model_validate(
                {name: [each[number]] for name, each in values.items()} | {"invert": invert}
            )
            shown = None
            if marked and marked.subject is not None:
                shown = marked.choice.source.views.frame(marked.choice.anchor), marked.subject
            (used,) = load_look(subject, run, shown).references
            dimmed = np.where(used.mask[..., None], used.picture, 0.1 + 0.12 * used.picture)
            return {"picture": bench.show(as_jpeg(to_frame(dimmed), longest=_USED_PIXELS))}

        scenery = marked if marked and marked.subject is not None and is_backdrop(marked.subject) else None
        return self._outcome(self._slot("used", (references, number, invert, scenery), take))

    def close(self) -> None:
        for _, task, _ in self._slots.values():
            task.cancel()


class Tabs:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tabs: dict[str, Tab] = {}

    def answer(self, name: str, draft: Draft, reference: int) -> Answer:
        for other, tab in list(self._tabs.items()):
            if time.monotonic() - tab.asked > _FORGOTTEN_AFTER and self._tabs.pop(other, None):
                tab.close()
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
