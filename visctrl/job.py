"""What every kind of edit does around the pipeline: settle its settings, check its outputs, preview, report."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from editors.errors import VisCtrlError
from editors.sheets import sheet, tinted
from multiview import pipeline
from multiview.layers import composite
from multiview.run import Progress, Run
from multiview.settings import Settings
from multiview.views import Views
from scenes.media.outputs import atomic_output, check_output
from scenes.media.pictures import MediaFiles, write_png

AnyPath = str | PathLike[str]
Report = dict[str, Any]


class Job:
    """One call of the API. Making it checks every output, so that nothing is refused after the work is done."""

    def __init__(
        self,
        source: object,
        settings: Settings | None,
        overrides: Mapping[str, Any],
        *,
        outputs: Iterable[AnyPath | None],
        save_attention: AnyPath | None = None,
        report: AnyPath | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self._began = time.perf_counter()
        self.settings = settings.replace(**overrides) if settings else Settings(**overrides)
        self.overwrite = overwrite
        self._figures, self._report = optional_path(save_attention), optional_path(report)
        if self._figures and self.settings.editor == "patch":
            raise VisCtrlError("--save-attention shows a diffusion model's attention. Use another preset than light.")
        inputs = [*_paths_in([self.settings, self.settings.all_subjects()]), Path(self.settings.preset)]
        if isinstance(source, str | PathLike):
            inputs.append(Path(source))
        written = [Path(path) for path in (*outputs, save_attention, report) if path is not None]
        for number, path in enumerate(written):
            if any(path.resolve() == earlier.resolve() for earlier in written[:number]):
                raise VisCtrlError(f"Two outputs are both named {path}. Give each its own name.")
            check_output(path, [each for each in inputs if each.exists()], overwrite)
            home = next(folder for folder in path.resolve().parents if folder.exists())
            if not (home.is_dir() and os.access(home, os.W_OK)):
                raise VisCtrlError(f"Can't write {path}: {home} is not a writable folder. Choose another place.")
        self.run = Run(self.settings, MediaFiles(), progress or Progress(), record_figures=self._figures is not None)

    def write_preview(self, views: Views, path: Path) -> None:
        """Edit only the view at `at`, and write its source, mask and result side by side."""
        index, edit = pipeline.preview(views, self.run)
        frame = views.frame(index)
        tiles = [("source", frame), ("mask", tinted(frame, edit.mask)), ("result", composite(frame, edit.layer))]
        with self.run.stage("write"), atomic_output(path, self.overwrite) as temporary:
            write_png(temporary, sheet([tiles]))

    def finish(self, output: Path, views: int, **more: Any) -> Report:
        """Write the figures and the report, if they were asked for, and return the report."""
        if self._figures:
            with atomic_output(self._figures, self.overwrite) as folder:
                folder.mkdir()
                for name, picture in self.run.figures.items():
                    # Names hold words of the user's prompt.
                    write_png(folder / (re.sub(r"[^\w-]+", "-", name) + ".png"), picture)
        report = self.run.report(views) | {
            "settings": self.settings.model_dump(mode="json"),
            "output": str(output),
            "total_seconds": round(time.perf_counter() - self._began, 3),
            **more,
        }
        if self._report:
            write_json(self._report, report, self.overwrite)
        return report


def preview_path(output: AnyPath) -> Path:
    """Where a preview goes: the output itself if that is a PNG, otherwise a PNG beside it."""
    path = Path(output)
    return path if path.suffix.lower() == ".png" else path.absolute().with_suffix(".preview.png")


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def write_json(path: Path, content: Any, overwrite: bool) -> None:
    with atomic_output(path, overwrite) as temporary:
        temporary.write_text(json.dumps(content, indent=2) + "\n")


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, BaseModel):
        value = list(dict(value).values())
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)
