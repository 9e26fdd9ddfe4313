"""`visctrl sweep`: one photo edited at several start steps and start layers (VisCtrl's Figure 6)."""

from pathlib import Path

import numpy as np

from editors.errors import VisCtrlError
from multiview.running.run import Progress
from multiview.settings import Settings
from visctrl.jobs.options import AnyPath, Output, Overwrite, Report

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
    if Path(output).suffix.lower() != ".png":
        raise VisCtrlError(f"sweep writes a PNG, which {output} is not. Give an --output that ends in .png.")
    from editors.pixels.sheets import sheet
    from multiview.pictures.layers import to_frame
    from multiview.studies import GRID, check_sweep, sweep_starts
    from scenes.media.io import open_photo
    from scenes.media.outputs import atomic_output
    from scenes.media.pictures import write_png
    from visctrl.jobs.job import Job

    check_sweep(settings)
    job = Job("sweep", source, arguments)
    run, views = job.run, open_photo(Path(source), settings.colour_space)
    rows: dict[int, list[tuple[str, np.ndarray]]] = {}
    with atomic_output(Path(output), overwrite) as temporary:
        for step, layer, frame in sweep_starts(views, run):
            rows.setdefault(step, []).append((f"S = {step}, L = {layer}", frame))
        paths = [path for subject in settings.all_subjects() for path in subject.reference][: GRID - 1]
        inputs = [("source", views.frame(0)), *(("reference", to_frame(run.files.picture(each)[0])) for each in paths)]
        write_png(temporary, sheet([inputs, *rows.values()], TILE_HEIGHT))
    return job.finish(views=1)
