"""`visctrl doctor`: what this installation can do."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from rich.table import Table

from editors.errors import VisCtrlError
from editors.extras import EXTRAS, has_extra, install_command
from editors.instruction.spec import KLEIN
from editors.networks.fetching.download import obtain
from editors.networks.fetching.loading import naming_failures
from editors.networks.fetching.weights import Source, files_in, snapshot
from multiview.running.run import Progress, Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from scenes.splats.toolkit import why_no_gsplat
from visctrl.cli.terminal import console, showing_progress
from visctrl.jobs.readiness import Model, editing_models


@dataclass(frozen=True)
class Row:
    name: str
    purpose: str
    source: Source
    is_present: Callable[[], bool]
    fetch: Callable[[Progress], object]
    """As a job would, so that it gets exactly the files that jobs will ask for."""


def doctor(settings: Settings, download: bool) -> None:
    from editors.networks.devices import choose_compute

    screen = console()
    screen.print(f"visctrl {version('visctrl')}, Python {platform.python_version()}, torch {version('torch')}")
    compute = choose_compute(settings.device, settings.precision, screen.print)
    screen.print(f"Device: {compute.device}. Precision: {compute.precision}.")
    screen.print(f"Gaussians: {_rasteriser(compute.device.type)}")
    screen.print(f"Stored work: {Run(settings, MediaFiles()).store.root}\n")
    extras = _table("Extra", "For", "State")
    for name, (purpose, _) in EXTRAS.items():
        extras.add_row(name, purpose, "installed" if has_extra(name) else f"missing: {install_command(name)}")
    screen.print(extras, "", soft_wrap=False)

    half = compute.precision != "float32"
    every = [
        Row(model.name, model.purpose, model.source, model.is_present, partial(_fetch_model, model, half))
        for model in dict.fromkeys(editing_models(settings).values())
    ] + _metric_rows()
    faults = _fetch_missing(every) if download else []
    table = _table("Model", "For", "State")
    for row in every:
        table.add_row(row.name, row.purpose, "ready" if row.is_present() else "not downloaded")
    screen.print(table, soft_wrap=False)
    for fault in faults:
        screen.print(f"\n{fault}")
    if faults:
        raise VisCtrlError(f"{len(faults)} of {len(every)} models could not be fetched; the reasons are above.")
    if not all(row.is_present() for row in every):
        screen.print("\nModels are fetched when first needed, or now by: visctrl doctor --download")
    if settings.spec is not KLEIN:
        screen.print(f"\nThe model of {KLEIN.name} is large, and is only listed or fetched with --preset {KLEIN.name}.")


def _rasteriser(device: str) -> str:
    lacking = why_no_gsplat()
    if device == "cuda":
        return f"drawn on the CPU. {lacking}" if lacking else "drawn by gsplat on the GPU."
    return f"drawn on the CPU, because gsplat needs a CUDA device. {lacking or ''}".strip()


def _metric_rows() -> list[Row]:
    import open_clip

    from visctrl.evaluation import networks

    clip = open_clip.get_pretrained_cfg(networks.CLIP_MODEL, networks.CLIP_WEIGHTS)["hf_hub"].rstrip("/")
    source = Source("model", "Check the connection.")
    return [
        Row(
            clip,
            "evaluate: CLIP",
            source,
            lambda: "open_clip_model.safetensors" in files_in(snapshot(clip)),
            partial(networks.Clip.fetch, clip, False),
        ),
        Row(
            networks.LPIPS_MODEL,
            "evaluate: LPIPS",
            source,
            networks.alexnet_file().is_file,
            partial(networks.Lpips.fetch, networks.LPIPS_MODEL, False),
        ),
    ]


def _fetch_model(model: Model, half: bool, progress: Progress) -> None:
    if model.source.layout is None:
        raise VisCtrlError(model.source.refusal(model.name, str(model.why_unobtainable())))
    obtain(model.name, model.source.layout, half, progress)


def _fetch_missing(rows: list[Row]) -> list[str]:
    """Why each that failed did."""
    faults = []
    for row in rows:
        try:
            if not row.is_present():
                with showing_progress() as progress, naming_failures(row.source, row.name):
                    row.fetch(progress)
        except VisCtrlError as error:
            faults.append(str(error))
    return faults


def _table(*titles: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, overflow="fold")
    return table
