"""What every kind of edit does around the pipeline: settle its settings, check its plan, preview, report."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from editors.errors import VisCtrlError
from multiview import pipeline
from multiview.pictures.views import Views
from multiview.running.run import Progress, Run
from multiview.running.stage_keys import edit_key
from multiview.running.store import Shelf
from multiview.settings import Settings
from scenes.media.outputs import atomic_output
from scenes.media.outputs.ownership import record
from scenes.media.outputs.places import real
from scenes.media.passes import PassFolder
from scenes.media.pictures import MediaFiles, write_png
from scenes.media.sequences import files_of, is_pattern
from visctrl.jobs.options import Report
from visctrl.jobs.plan import Kind, Plan
from visctrl.jobs.preview import preview_sheet


class Job:
    """One call of the API. Making it checks every output and model, so that none is refused after the work is done."""

    def __init__(self, kind: Kind, source: object, arguments: Mapping[str, Any]) -> None:
        """`arguments` are the call's, by name: its options, `settings`, `progress` and any `overrides`."""
        self._began = time.perf_counter()
        self.settings = settled(arguments["settings"], arguments.get("overrides", {}))
        path = Path(source) if isinstance(source, str | PathLike) else None
        self.plan = Plan(kind, path, self.settings, dict(arguments))
        self.plan.check()
        progress = arguments["progress"] or Progress()
        self.plan.require_models(progress)
        self.run = Run(self.settings, MediaFiles(), progress, record_figures=bool(self.plan.path("save_attention")))

    def write_preview(self, views: Views) -> None:
        """Edit only the view at `at`, and write a sheet of it."""
        index, edit = pipeline.preview(views, self.run)
        with self.run.stage("write"), atomic_output(self.plan.result, self.plan.overwrite) as temporary:
            write_png(temporary, preview_sheet(views.frame(index), edit, self.run))

    @contextmanager
    def saving_passes(self) -> Iterator[None]:
        """Those of the views that are edited inside, if they were asked for."""
        with self._writing("save_passes") if self.plan.path("save_passes") else nullcontext() as folder:
            self.run.passes = PassFolder(folder) if folder else None
            yield

    def shelf_of_output(self, writing: object) -> Shelf:
        """For what this job writes in this way. Any change of a setting, an input or a model gives another."""
        subjects = self.settings.all_subjects()
        editors = [edit_key(subject, self.run) for subject in subjects]
        return self.run.store.spare("output", writing, _with_contents([self.settings, subjects, editors]))

    def finish(self, views: int, **more: Any) -> Report:
        """Write the figures and the report, if they were asked for, and return the report."""
        if self.plan.path("save_attention"):
            with self._writing("save_attention") as folder:
                folder.mkdir()
                for name, picture in self.run.figures.items():
                    # Names hold words of the user's prompt.
                    write_png(folder / (re.sub(r"[^\w-]+", "-", name) + ".png"), picture)
        report = self.run.report(views) | {
            "settings": self.settings.model_dump(mode="json"),
            "output": str(self.plan.result),
            "total_seconds": round(time.perf_counter() - self._began, 3),
            **more,
        }
        if self.plan.path("report"):
            with self._writing("report") as temporary:
                temporary.write_text(as_json(report))
        return report

    @contextmanager
    def _writing(self, option: str) -> Iterator[Path]:
        """In a folder that this job has just written, an output replaces nothing, and becomes part of that folder."""
        path, holders = Path(self.plan.options[option]), self.plan.holders(option)
        with atomic_output(path, self.plan.overwrite and not holders) as temporary:
            yield temporary
        for holder in map(real, holders):
            record(holder, [holder.joinpath(*real(path).parts[len(holder.parts) :])])


def _with_contents(value: object) -> object:
    """Ready for `digest`, which can't read a pattern of files."""
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).items())
    if isinstance(value, list | tuple):
        return [_with_contents(each) for each in value]
    return files_of(value) if isinstance(value, Path) and is_pattern(value) else value


def settled(settings: Settings | None, overrides: Mapping[str, Any]) -> Settings:
    if settings is None:
        return Settings(**overrides)
    if not isinstance(settings, Settings):
        fix = "Give Settings(...), or name each setting, as in reference=picture"
        raise VisCtrlError(f"The settings can't be of type {type(settings).__name__}. {fix}.")
    return settings.replace(**overrides)


def as_json(content: Any) -> str:
    return json.dumps(content, indent=2) + "\n"


def write_json(path: Path, content: Any, overwrite: bool) -> None:
    with atomic_output(path, overwrite) as temporary:
        temporary.write_text(as_json(content))
