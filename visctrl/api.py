"""Editing photos and clips from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editors.errors import VisCtrlError
from multiview import pipeline
from multiview.run import Progress
from multiview.settings import Settings, Subject
from multiview.views import Views
from scenes.media.io import Part, open_clip, open_photo, write_clip, write_photo
from visctrl.cluster import spreading
from visctrl.job import AnyPath, Job, Report, optional_path, preview_path


def edit_image(
    source: AnyPath,
    output: AnyPath,
    settings: Settings | None = None,
    *,
    preview: bool = False,
    save_masks: AnyPath | None = None,
    save_layer: AnyPath | None = None,
    save_attention: AnyPath | None = None,
    report: AnyPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Report:
    """Edit a photo and return the report. `overrides` are fields of `Settings`.

    Raises `VisCtrlError` for anything that the caller can fix.
    """
    path = preview_path(output) if preview else Path(output)
    job = Job(
        source,
        settings,
        overrides,
        outputs=[path] if preview else [path, save_masks, save_layer],
        save_attention=save_attention,
        report=report,
        overwrite=overwrite,
        progress=progress,
    )
    with job.run.stage("read"):
        views = open_photo(Path(source))
    if preview:
        job.write_preview(views, path)
    else:
        with job.run.stage("write"):
            write_photo(
                views,
                lambda: next(pipeline.edit_views(views, job.run)),
                path,
                save_masks=optional_path(save_masks),
                save_layer=optional_path(save_layer),
                overwrite=overwrite,
            )
    return job.finish(path, views=1)


def edit_video(
    source: AnyPath | Sequence[Any] | Views,
    output: AnyPath,
    settings: Settings | None = None,
    *,
    preview: bool = False,
    save_masks: AnyPath | None = None,
    save_layer: AnyPath | None = None,
    save_attention: AnyPath | None = None,
    report: AnyPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    codec: str | None = None,
    cluster: str | None = None,
    **overrides: Any,
) -> Report:
    """Edit a video file, a folder of frames or any sequence of RGB frames, and return the report.

    An `output` with no suffix becomes a folder of PNG frames. `overrides` are fields of `Settings`.
    Raises `VisCtrlError` for anything that the caller can fix.
    """
    one_frame = preview and start is None and end is None
    path = preview_path(output) if one_frame else Path(output)
    job = Job(
        source,
        settings,
        overrides,
        outputs=[path] if one_frame else [path, save_masks, save_layer],
        save_attention=save_attention,
        report=report,
        overwrite=overwrite,
        progress=progress,
    )
    run = job.run
    with run.stage("read"):
        views = open_clip(source, fps=fps, start=start, end=end)
    if one_frame:
        job.write_preview(views, path)
        return job.finish(path, views=1)
    first = 0
    if isinstance(views, Part):
        first = views.first
        run.settings = _numbered_within(job.settings, range(first, first + len(views)))
    with spreading(cluster) as run.spread, run.stage("write"):
        write_clip(
            views,
            lambda: run.counting("write", pipeline.edit_views(views, run), len(views)),
            path,
            codec=codec,
            save_masks=optional_path(save_masks),
            save_layer=optional_path(save_layer),
            only_part=preview,
            overwrite=overwrite,
        )
    return job.finish(path, views=len(views), key_views=sorted(first + index for index in run.key_views))


def _numbered_within(settings: Settings, part: range) -> Settings:
    """Users count frames from the clip's start, and the pipeline from the start of the part that it edits."""

    def moved(at: int | str) -> int | str:
        if isinstance(at, str):
            return at
        if at not in part:
            raise VisCtrlError(
                f"Frame {at} is outside --start and --end, which hold frames {part[0]} to {part[-1]}. "
                "Use one of those, or a longer part."
            )
        return at - part.start

    def renumbered(subject: Subject) -> dict[str, Any]:
        inside = [hint for hint in subject.corrections if isinstance(hint.at, str) or hint.at in part]
        return {
            # The default, 0, stands for the first frame that is edited.
            "at": subject.at and moved(subject.at),
            "corrections": [hint.model_copy(update={"at": moved(hint.at)}) for hint in inside],
            "keyframe": [(moved(at), picture) for at, picture in subject.keyframe],
        }

    if not settings.subjects:
        return settings.replace(**renumbered(settings))
    return settings.replace(subjects=[dict(each) | renumbered(each) for each in settings.all_subjects()])
