"""Editing captured 3D scenes. The `scene` extra is needed to call these functions, not to import them."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from editors.extras import require_extra
from multiview.run import Progress
from multiview.settings import Settings
from multiview.store import Store
from multiview.views import Frame, Views
from scenes.media.outputs import check_output
from visctrl.job import AnyPath, Job, Report, optional_path, preview_path


def edit_scene(
    capture: AnyPath,
    output: AnyPath,
    settings: Settings | None = None,
    *,
    splats: AnyPath | None = None,
    iterations: int | None = None,
    downscale: float | None = None,
    preview: bool = False,
    save_masks: AnyPath | None = None,
    save_attention: AnyPath | None = None,
    report: AnyPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Report:
    """Edit a captured scene, write its splats, dataset, nerfstudio run and film into `output`, and return the report.

    `capture` is a transforms.json or its folder, a COLMAP model, a folder of photos, a video, or a splat file.
    With `splats` (a splat file or a nerfstudio run) nothing is trained first. Other keywords are settings.
    """
    require_extra("scene")
    target = preview_path(output) if preview else Path(output)
    outputs = [target] if preview else [target, save_masks]
    options: dict[str, Any] = {"save_attention": save_attention, "report": report, "overwrite": overwrite}
    job = Job(capture, settings, overrides, outputs=outputs, progress=progress, **options)
    for path in filter(None, outputs):
        check_output(Path(path), [optional_path(splats)], overwrite)
    if preview:
        views = capture_views(capture)
        job.write_preview(views, target)
        return job.finish(target, views=len(views))
    # nerfstudio warns, as it is imported, of torch functions that it uses.
    with job.run.stage("load"), warnings.catch_warnings(action="ignore", category=FutureWarning):
        from scenes.editing.job import SceneJob

    masks = optional_path(save_masks)
    facts = SceneJob(Path(capture), target, optional_path(splats), iterations, downscale, masks, overwrite).run(job.run)
    return job.finish(target, **facts)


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


def orbit_frames(splats: AnyPath, count: int = 72, side: int = 512) -> Iterator[Frame]:
    """One turn around the Gaussians of a splat file, over white."""
    require_extra("scene")
    from scenes.splats.files import read_splats
    from scenes.splats.paths import orbit
    from scenes.splats.render import photograph

    file = read_splats(Path(splats))
    scene = file.splats()
    return (photograph(scene, camera, background=1.0) for camera in orbit(scene, file.up, [(15, count)], side))
