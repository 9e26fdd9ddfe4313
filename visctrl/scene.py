"""Editing captured 3D scenes. The `scene` extra is needed to call these functions, not to import them."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from editors.errors import VisCtrlError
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

SplatFormat = Literal["ply", "compressed-ply", "spz", "sog", "splat"]
Vector = tuple[float, float, float]


def edit_scene(
    capture: AnyPath,
    output: Output,
    settings: Settings | None = None,
    *,
    splats: Annotated[
        AnyPath | None,
        About("The capture's trained Gaussians; without them it is trained first.", "FILE_OR_NERFSTUDIO_RUN"),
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
    splat_format: Annotated[
        SplatFormat | None, About("Besides splats.ply, write the scene in this format, upright in its viewers.")
    ] = None,
    look_at: Annotated[
        Vector | None,
        About("For a splat file alone: where its views aim, in its coordinates; by default at its object.", "X Y Z"),
    ] = None,
    distance: Annotated[
        float | None,
        About("For a splat file alone: how far its views stand; by default they show the object whole.", "D"),
    ] = None,
    up: Annotated[
        Vector | None,
        About("For a splat file alone: which way is up; by default what the file, or its floor, says.", "X Y Z"),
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

    if splat_format not in (None, *get_args(SplatFormat)):
        raise VisCtrlError(f"--splat-format can't be {splat_format!r}. Give one of {', '.join(get_args(SplatFormat))}.")
    job = Job("scene", capture, arguments)
    plan = job.plan
    if plan.is_sheet:
        views = capture_views(capture, look_at, distance, up)
        job.write_preview(views)
        return job.finish(views=len(views))
    # nerfstudio warns, as it is imported, of torch functions that it uses.
    with job.run.stage("load"), warnings.catch_warnings(action="ignore", category=FutureWarning):
        from scenes.capture.alone.aim import Aim
        from scenes.editing.job import SceneJob

    given, masks, passes = map(plan.path, ("splats", "save_masks", "save_passes"))
    aim = Aim.of(look_at, distance, up)
    scene = SceneJob(
        Path(capture), plan.result, given, iterations, downscale, masks, overwrite, passes, aim, splat_format
    )
    return job.finish(**scene.run(job.run))


def capture_views(
    capture: AnyPath, look_at: Vector | None = None, distance: float | None = None, up: Vector | None = None
) -> Views:
    """The pictures that `at`, boxes and points refer to. For a splat file they are rendered around its object."""
    require_extra("scene")
    from scenes.capture.alone.aim import Aim
    from scenes.capture.opening import open_views

    return open_views(Path(capture), Store(), Aim.of(look_at, distance, up))


def is_capture(path: AnyPath) -> bool:
    """Whether a path is a splat file or has cameras. Bare photos and videos could as well be clips."""
    require_extra("scene")
    from scenes.capture.opening import find_cameras, is_splat_file

    return is_splat_file(Path(path)) or find_cameras(Path(path)) is not None
