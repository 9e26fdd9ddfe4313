"""Previews and runs. They belong to the server, and each carries the draft that it was made from."""

import threading
import time
from pathlib import Path
from typing import Any

import visctrl
from editors.errors import VisCtrlError
from editors.settings import Schema
from multiview import pipeline
from multiview.settings import Settings
from visctrl.jobs.options import Report, describe_transfers
from visctrl.jobs.readiness import require_models
from visctrl.page.inputs.draft import Draft, Id
from visctrl.page.inputs.sources import Source
from visctrl.page.showing.pictures import COMPARED_PIXELS, as_jpeg, split_between
from visctrl.page.work.bench import Bench
from visctrl.page.work.previews import Preview
from visctrl.page.work.results import Record, Results, name_for
from visctrl.page.work.tasks import Queue, Task

Card = dict[str, Any]
"""What the page shows of a job or a result."""
NO_SOURCE = "There is nothing to edit yet. Drop in a photo, a clip or a capture."
_PREVIEWS = 32
"""How many finished ones are remembered, for all tabs together."""


class Order(Schema):
    id: Id
    draft: Draft
    is_preview: bool
    is_live: bool = False
    """A preview that the tab asked for by itself, because a dial moved."""


class Job:
    """Making it raises for what is wrong at first sight. It queues only once its models and marks are sound."""

    def __init__(self, order: Order, bench: Bench, results: Results, queues: dict[bool, Queue]) -> None:
        draft, is_preview = order.draft, order.is_preview
        if draft.source is None:
            raise VisCtrlError(NO_SOURCE)
        self.is_preview, self._bench, self._results = is_preview, bench, results
        self._recipe = recipe = bench.recipe(draft)
        choice = recipe.choice(source := bench.source(draft.source))
        recipe.check(choice)
        inputs = recipe.in_words(choice)
        self._record = Record(kind=source.kind, source=source.path.name, inputs=inputs, notes=[], began=time.time())
        self._own: Card = {"draft": draft.model_dump(), "key": draft.key, "is_preview": is_preview}
        self._own |= {"is_quick": recipe.is_quick, "files": {each: bench.files.get(each) for each in draft.uploads}}
        queue = queues[is_preview and recipe.is_quick]

        def work(task: Task[Card]) -> Card:
            marked = bench.marked(choice, task)
            values = recipe.values(marked, bench.run(recipe.unchanged, task))
            settings = Settings(**values)
            pipeline.check(source.views, bench.run(settings, task))
            require_models(settings, task, tracks=not is_preview and len(source.views) > 1)
            self._own["command"] = recipe.command_line(source, values, name_for(source))
            with queue.turn(task):
                if is_preview:
                    return self._shown(Preview.of(marked, settings, order.is_live, bench, task), source)
                return self._run(source, settings, task)

        self.task = Task(work)

    def _shown(self, preview: Preview, source: Source) -> Card:
        pair = preview.before, preview.after
        before, after = (self._bench.show(as_jpeg(each, source.pixel_shape, COMPARED_PIXELS)) for each in pair)
        return {
            "before": before,
            "after": after,
            "split": split_between(*pair),
            "transfer": preview.report["transfer"][0],
            "notes": [preview.note, *_transfer(preview.report)],
        }

    def _run(self, source: Source, settings: Settings, task: Task[Card]) -> Card:
        with self._results.new(source) as output:
            options = self._recipe.options(source, output)
            report = getattr(visctrl, f"edit_{source.kind}")(source.path, output, settings, progress=task, **options)
            notes = [f"Done in {max(1, report['total_seconds']):.0f} s.", *_transfer(report)]
            if passes := options.get("save_passes"):
                notes.append(f"Its passes are beside it, in {Path(passes).name}.")
            self._results.add(output, source, self._record.model_copy(update={"notes": notes}))
        return self._results.card(output.name) | {"transfer": report["transfer"][0]}

    def card(self) -> Card:
        task, wording = self.task, self._bench.wording
        card = self._record.model_dump() | {"notes": list(map(wording.reworded, task.notes))}
        if not task.has_ended:
            stage, detail, share = task.status()
            card |= {"state": "running", "stage": stage, "detail": detail, "share": share}
        elif task.fault:
            card |= {"state": "failed", "fault": wording.reworded(task.fault)}
        else:
            card |= (task.value | {"state": "done"}) if task.value else {"state": "cancelled"}
        return card | self._own


def _transfer(report: Report) -> list[str]:
    """What was chosen for a reference, if there was a choice."""
    chosen = report["settings"]["reference"] and describe_transfers(report["transfer"])
    return [chosen] if chosen else []


class Jobs:
    def __init__(self, bench: Bench, results: Results) -> None:
        self._bench, self._results = bench, results
        self._jobs: dict[str, Job] = {}
        # A quick preview need not wait for a run. All else goes one at a time, for memory's sake.
        self._queues = {True: Queue(), False: Queue()}
        self._starting = threading.Lock()

    def start(self, order: Order) -> None:
        """A tab that hears no answer asks again, which starts nothing more."""
        with self._starting:
            if order.id not in self._jobs:
                job = Job(order, self._bench, self._results, self._queues)
                over = [key for key, each in self._jobs.items() if each.is_preview and each.task.has_ended]
                forgotten = over[:-_PREVIEWS]
                self._jobs = {key: each for key, each in self._jobs.items() if key not in forgotten} | {order.id: job}

    def cancel(self, name: str) -> None:
        if job := self._jobs.get(name):
            job.task.cancel()

    def cards(self, previews: list[str]) -> list[Card]:
        """Every run and every result, the latest first, and the previews that are asked for or under way."""
        cards = [
            job.card() | {"id": name}
            for name, job in self._jobs.items()
            if not job.is_preview or name in previews or not job.task.has_ended
        ]
        began = {card["began"] for card in cards}
        cards += [
            self._results.card(name) for name, each in dict(self._results.records).items() if each.began not in began
        ]
        present = [card for card in cards if "name" not in card or card["name"] in self._results]
        return sorted(present, key=lambda card: -card["began"])
