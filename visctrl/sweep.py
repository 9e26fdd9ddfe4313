"""`visctrl sweep`: one photo edited at several start steps and start layers (VisCtrl's Figure 6)."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from editors.errors import VisCtrlError
from multiview.run import Progress
from multiview.settings import Settings
from visctrl.options import AnyPath, Output, Overwrite, Report

GRID = 4
TILE_HEIGHT = 320


def sweep(
    source: AnyPath,
    output: Output,
    settings: Settings,
    *,
    overwrite: Overwrite = False,
    progress: Progress | None = None,
) -> Report:
    """Write a labelled PNG: the source and references, then a row for each S with a column for each L."""
    arguments = dict(locals())
    if settings.editor != "visctrl":
        raise VisCtrlError("sweep varies VisCtrl's start step and layer. Use --preset visctrl or paper.")
    if Path(output).suffix.lower() != ".png":
        raise VisCtrlError(f"sweep writes a PNG, which {output} is not. Give an --output that ends in .png.")
    from editors.sheets import sheet
    from multiview import pipeline
    from multiview.layers import composite, to_frame
    from scenes.media.io import open_photo
    from scenes.media.outputs import atomic_output
    from scenes.media.pictures import write_png
    from visctrl.job import Job

    job = Job("sweep", source, arguments)
    run, views = job.run, open_photo(Path(source), settings.colour_space)
    pipeline.check(views, run)
    from editors.diffusion.backbone import load_backbone

    # The last step removes almost no noise, so starting there shows nothing.
    steps = _spread(settings.visctrl.steps - 1)
    layers = _spread(len(load_backbone(settings.model, run.compute).blocks))
    references = [path for subject in settings.all_subjects() for path in subject.reference][: GRID - 1]
    inputs = [("source", views.frame(0)), *(("reference", to_frame(run.files.picture(each)[0])) for each in references)]
    rows: dict[int, list[tuple[str, np.ndarray]]] = {step: [] for step in steps}
    with atomic_output(Path(output), overwrite) as temporary:
        for step, layer in run.counting("sweep", list(product(steps, layers))):
            varied = settings.replace(visctrl={"start_step": step, "start_layer": layer})
            cell = replace(run, settings=varied, progress=Progress())
            edit = pipeline.preview(views, cell)[1]
            run.unet_evaluations = cell.unet_evaluations
            rows[step].append((f"S = {step}, L = {layer}", composite(views.frame(0), edit.layer)))
        write_png(temporary, sheet([inputs, *rows.values()], TILE_HEIGHT))
    return job.finish(views=1)


def _spread(count: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, GRID).round()).astype(int).tolist()
