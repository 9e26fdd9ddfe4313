"""`visctrl generate`: a generated picture and its text edit (VICTORIA's Algorithm 1)."""

from pathlib import Path

from editors.base import Look
from editors.errors import VisCtrlError
from multiview.run import Progress
from multiview.settings import Settings
from visctrl.options import Output, Overwrite, Report, SaveAttention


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
    if not (settings.prompt.strip() and settings.edit_prompt.strip()):
        raise VisCtrlError("generate needs two prompts. Give --prompt for the picture and --edit-prompt for its edit.")
    if settings.editor != "victoria" or settings.reference or settings.is_selected:
        raise VisCtrlError(
            "generate edits from words alone. Drop --reference and the selection; use --preset victoria."
        )
    from scenes.media.outputs import atomic_output
    from scenes.media.pictures import write_png
    from visctrl.job import Job

    job = Job("generate", None, arguments)
    from editors.diffusion.backbone import load_backbone
    from editors.diffusion.victoria import VictoriaEditor

    run, look = job.run, Look((), settings.strength, settings.prompt, "", settings.edit_prompt, settings.edit_words)
    with atomic_output(Path(output), overwrite) as folder:
        with run.stage("load"):
            backbone = load_backbone(settings.model, run.compute)
            editor = VictoriaEditor(backbone, look, settings.victoria, run.record_figures)
        if (minutes := editor.seconds_per_view() / 60) > 1:
            run.progress.say(f"Generating will take roughly {minutes:.0f} min on {run.compute.device}.")
        with run.stage("edit"):
            source, result = editor.generate(settings.seed)
        folder.mkdir()
        write_png(folder / "source.png", source)
        write_png(folder / "edited.png", result.picture)
    run.figures, run.unet_evaluations = result.figures, editor.unet_evaluations
    return job.finish(views=1)
