"""Editing photos and clips from Python."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from editors.errors import VisCtrlError
from multiview.pictures.views import Views
from multiview.running.run import Progress
from multiview.settings import Settings, Subject
from visctrl.cluster import spreading
from visctrl.jobs.options import (
    About,
    AnyPath,
    AnyPicture,
    Output,
    Overwrite,
    Preview,
    Report,
    ReportFile,
    SaveAttention,
    SaveMasks,
    SavePasses,
)


def edit_image(
    source: AnyPicture,
    output: Output,
    settings: Settings | None = None,
    *,
    preview: Preview = False,
    save_masks: SaveMasks = None,
    save_layer: Annotated[
        AnyPath | None, About("Also write the edit alone over transparency, as a PNG.", "FILE")
    ] = None,
    save_passes: SavePasses = None,
    save_attention: SaveAttention = None,
    report: ReportFile = None,
    overwrite: Overwrite = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Report:
    """Edit a photo (a file, an array or a Pillow image) and return the report. `overrides` are fields of `Settings`.

    Raises `VisCtrlError` for anything that the caller can fix.
    """
    arguments = dict(locals())
    from multiview import pipeline
    from scenes.media.io import open_photo, write_photo
    from visctrl.jobs.job import Job

    job = Job("image", source, arguments)
    with job.run.stage("read"):
        views = open_photo(source, job.settings.colour_space)
    if job.plan.is_sheet:
        job.write_preview(views)
    else:
        with job.run.stage("write"), job.saving_passes():
            write_photo(
                views,
                lambda: next(pipeline.edit_views(views, job.run)),
                job.plan.result,
                save_masks=job.plan.path("save_masks"),
                save_layer=job.plan.path("save_layer"),
                overwrite=overwrite,
            )
    return job.finish(views=1)


def edit_video(
    source: AnyPath | Iterable[Any] | Views,
    output: Output,
    settings: Settings | None = None,
    *,
    preview: Preview = False,
    save_masks: SaveMasks = None,
    save_layer: Annotated[
        AnyPath | None,
        About(
            "Also write the edit alone over transparency: a folder of PNG frames, or ProRes 4444 in a .mov.",
            "DIR_OR_MOV",
        ),
    ] = None,
    save_passes: SavePasses = None,
    save_attention: SaveAttention = None,
    report: ReportFile = None,
    overwrite: Overwrite = False,
    progress: Progress | None = None,
    start: Annotated[
        float | None,
        About(
            "Edit from this time on, and keep the rest as it is. With --preview, write only the edited part.", "SECONDS"
        ),
    ] = None,
    end: Annotated[float | None, About("Edit up to this time.", "SECONDS")] = None,
    fps: Annotated[float | None, About("The frame rate of a folder of frames.")] = None,
    codec: Annotated[
        Literal["h264", "hevc", "vp9", "av1", "prores", "ffv1"] | None,
        About("The output's codec; by default it suits the container and the source."),
    ] = None,
    cluster: Annotated[
        str | None,
        About(
            "Spread shots and independent views over Ray workers: a cluster's address, or `local`.",
            "ADDRESS",
            in_batch=False,
        ),
    ] = None,
    **overrides: Any,
) -> Report:
    """Edit a video file, a folder of frames or frames in memory, and return the report.

    An `output` with no suffix becomes a folder of PNG frames. `overrides` are fields of `Settings`.
    Raises `VisCtrlError` for anything that the caller can fix.
    """
    arguments = dict(locals())
    from multiview import pipeline
    from scenes.media.io import open_clip, write_clip
    from scenes.media.pictures import Part
    from visctrl.jobs.job import Job

    job = Job("video", source, arguments)
    run = job.run
    with run.stage("read"):
        views = open_clip(source, fps=fps, start=start, end=end, colour_space=job.settings.colour_space)
    if job.plan.is_sheet:
        job.write_preview(views)
        return job.finish(views=1)
    first = 0
    if isinstance(views, Part):
        first = views.first
        run.settings = _numbered_within(job.settings, views.whole, range(first, first + len(views)))
    with spreading(cluster) as run.spread, run.stage("write"), job.saving_passes():
        write_clip(
            views,
            lambda done: run.counting("write", pipeline.edit_views(views, run, done), len(views) - done),
            job.plan.result,
            codec=codec,
            save_masks=job.plan.path("save_masks"),
            save_layer=job.plan.path("save_layer"),
            only_part=preview,
            overwrite=overwrite,
            # Passes are written as the edits are made, and are in no segment.
            shelf_for=None if save_passes else job.shelf_of_output,
        )
    return job.finish(views=len(views), key_views=sorted(first + index for index in run.key_views))


def _numbered_within(settings: Settings, whole: Views, part: range) -> Settings:
    """Users count frames from the clip's start, and the pipeline from the start of the part that it edits."""

    def moved(at: int | str) -> int:
        if whole.index_of(at) not in part:
            raise VisCtrlError(
                f"Frame {at} is outside --start and --end, which hold frames {part[0]} to {part[-1]}. "
                "Use one of those, or a longer part."
            )
        return whole.index_of(at) - part.start

    def renumbered(subject: Subject) -> dict[str, Any]:
        inside = [hint for hint in subject.corrections if whole.index_of(hint.at) in part]
        return {
            # The default, 0, stands for the first frame that is edited.
            "at": subject.at and moved(subject.at),
            "corrections": [hint.model_copy(update={"at": moved(hint.at)}) for hint in inside],
            "keyframe": [(moved(at), picture) for at, picture in subject.keyframe],
        }

    if not settings.subjects:
        return settings.replace(**renumbered(settings))
    return settings.replace(subjects=[dict(each) | renumbered(each) for each in settings.all_subjects()])
