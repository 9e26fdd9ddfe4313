"""Editing captured 3D scenes. The `scene` extra is needed to call these functions, not to import them."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from editors.extras import require_extra
from multiview.pictures.views import Views
from multiview.running.run import Progress
from multiview.running.store import Store
from multiview.settings import Settings
from visctrl.jobs.options import (
    About,
    AnyPath,
    Output,
    Overwrite,
    Preview,
    Report,
    ReportFile,
    SaveAttention,
    SaveMasks,
    SavePasses,
)


def edit_scene(
    capture: AnyPath,
    output: Output,
    settings: Settings | None = None,
    *,
    splats: Annotated[
        AnyPath | None,
        About("The capture's trained Gaussians; without them it is trained first.", "PLY_OR_NERFSTUDIO_RUN"),
    ] = None,
    iterations: Annotated[
        int | None,
        About(
            "Training steps; by default 30,000 with CUDA and a few minutes' work without. "
            "With --splats, retraining steps."
        ),
    ] = None,
    downscale: Annotated[
        float | None, About("Train on views this many times smaller; by default at most 1600 pixels a side with CUDA.")
    ] = None,
    preview: Preview = False,
    save_masks: SaveMasks = None,
    save_passes: SavePasses = None,
    save_attention: SaveAttention = None,
    report: ReportFile = None,
    overwrite: Overwrite = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Report:
    """Edit a captured scene, write its splats, dataset, nerfstudio run and film into `output`, and return the report.

    `capture` is a transforms.json or its folder, a COLMAP model, a folder of photos, a video, or a splat file.
    With `splats` (a splat file or a nerfstudio run) nothing is trained first. Other keywords are settings.
    """
    arguments = dict(locals())
    require_extra("scene")
    from visctrl.jobs.job import Job

    job = Job("scene", capture, arguments)
    plan = job.plan
    if plan.is_sheet:
        views = capture_views(capture)
        job.write_preview(views)
        return job.finish(views=len(views))
    # nerfstudio warns, as it is imported, of torch functions that it uses.
    with job.run.stage("load"), warnings.catch_warnings(action="ignore", category=FutureWarning):
        from scenes.editing.job import SceneJob

    given, masks = plan.path("splats"), plan.path("save_masks")
    scene = SceneJob(
        Path(capture), plan.result, given, iterations, downscale, masks, overwrite, plan.path("save_passes")
    )
    return job.finish(**scene.run(job.run))


def capture_views(capture: AnyPath) -> Views:
    """The pictures that `at`, boxes and points refer to. For a splat file they are rendered from around it."""
    require_extra("scene")
    from scenes.capture.opening import open_views

    return open_views(Path(capture), Store())


def is_capture(path: AnyPath) -> bool:
    """Whether a path is a splat file or has cameras. Bare photos and videos could as well be clips."""
    require_extra("scene")
    from scenes.capture.opening import find_cameras, is_splat_file

    return is_splat_file(Path(path)) or find_cameras(Path(path)) is not None
