"""`visctrl generate`: a generated picture and its text edit (VICTORIA's Algorithm 1)."""

from pathlib import Path

from multiview.running.run import Progress
from multiview.settings import Settings
from visctrl.jobs.options import Output, Overwrite, Report, SaveAttention


def generate(
    output: Output,
    settings: Settings,
    *,
    overwrite: Overwrite = False,
    progress: Progress | None = None,
    save_attention: SaveAttention = None,
) -> Report:
    """Write `source.png`, generated from the prompt, and `edited.png`, its edit, into the folder `output`."""
    arguments = dict(locals())
    from multiview.studies import check_generate, generate_pair
    from scenes.media.outputs import atomic_output
    from scenes.media.pictures import write_png
    from visctrl.jobs.job import Job

    check_generate(settings)
    job = Job("generate", None, arguments)
    with atomic_output(Path(output), overwrite) as folder:
        source, edited = generate_pair(job.run)
        folder.mkdir()
        write_png(folder / "source.png", source)
        write_png(folder / "edited.png", edited)
    return job.finish(views=1)
