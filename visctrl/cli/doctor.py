"""`visctrl doctor`: what this installation can do."""

import platform
from importlib.metadata import version

from rich.table import Table

from editors.errors import VisCtrlError
from editors.extras import EXTRAS, has_extra, install_command
from multiview.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from visctrl.cli.terminal import console
from visctrl.readiness import Model, editing_models, metric_models


def doctor(settings: Settings, download: bool) -> None:
    screen, run = console(), Run(settings, MediaFiles())
    screen.print(f"visctrl {version('visctrl')}, Python {platform.python_version()}, torch {version('torch')}")
    screen.print(f"Device: {run.compute.device}. Precision: {str(run.compute.dtype).removeprefix('torch.')}.")
    screen.print(f"Stored work: {run.store.root}\n")
    extras = _table("Extra", "For", "State")
    for name, (purpose, _) in EXTRAS.items():
        extras.add_row(name, purpose, "installed" if has_extra(name) else f"missing: {install_command(name)}")
    screen.print(extras, "", soft_wrap=False)

    every = [*editing_models(settings), *metric_models()]
    faults = [fault for model in every if download and (fault := _fetch(model, run))]
    table = _table("Model", "For", "State")
    for model in every:
        table.add_row(model.name, model.purpose, "ready" if model.is_present() else "not downloaded")
    screen.print(table, soft_wrap=False)
    for fault in faults:
        screen.print(fault)
    if faults:
        raise VisCtrlError(f"{len(faults)} of {len(every)} models could not be fetched; the reasons are above.")
    if not all(model.is_present() for model in every):
        screen.print("\nModels are fetched when first needed, or now by: visctrl doctor --download")


def _fetch(model: Model, run: Run) -> str | None:
    """Why it failed, if it did."""
    try:
        if not model.is_present():
            model.load(run)
    except VisCtrlError as error:
        return f"\n{model.name}: {error}"
    return None


def _table(*titles: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, overflow="fold")
    return table
