"""Looks at the diffusion editors themselves: a generated pair, and a grid of start steps and layers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, cast

import numpy as np

from editors.base import Picture
from editors.diffusion.spec import VICTORIA, VISCTRL
from editors.errors import VisCtrlError
from multiview import models, pipeline
from multiview.editing.building import build_editor
from multiview.editing.looks import load_look
from multiview.pictures.layers import composite
from multiview.pictures.views import Frame, Views
from multiview.running.run import Progress, Run
from multiview.settings import Settings

if TYPE_CHECKING:
    from editors.diffusion.victoria import VictoriaEditor

GRID = 4
"""The most start steps, and the most start layers, in a sweep."""


def check_generate(settings: Settings) -> None:
    if not (settings.prompt.strip() and settings.edit_prompt.strip()):
        raise VisCtrlError("generate needs two prompts. Give --prompt for the picture and --edit-prompt for its edit.")
    if settings.spec is not VICTORIA or settings.reference or settings.is_selected:
        raise VisCtrlError(
            "generate edits from words alone. Drop --reference and the selection; use --preset victoria."
        )
    if settings.keep or settings.keep_mask or settings.exposure:
        raise VisCtrlError("generate has no source to keep parts of. Drop --keep, --keep-mask and --exposure.")


def generate_pair(run: Run) -> tuple[Picture, Picture]:
    """A picture of the prompt, and its edit (VICTORIA's Algorithm 1)."""
    check_generate(run.settings)
    editor = cast("VictoriaEditor", build_editor(VICTORIA, load_look(run.settings, run), run))
    if (minutes := editor.seconds_per_view() / 60) > 1:
        run.progress.say(f"Generating will take roughly {minutes:.0f} min on {run.compute.device}.")
    with run.stage("edit"):
        source, result = editor.generate(run.settings.seed)
    run.figures, run.unet_evaluations = result.figures, editor.unet_evaluations
    return source, result.picture


def check_sweep(settings: Settings) -> None:
    if settings.spec is not VISCTRL:
        raise VisCtrlError("sweep varies VisCtrl's start step and layer. Use --preset visctrl or paper.")
    if option := settings.option_without_diffusion():
        raise VisCtrlError(f"sweep varies a diffusion model, and {option} uses none. Give --reference instead.")


def sweep_starts(views: Views, run: Run) -> Iterator[tuple[int, int, Frame]]:
    """Each start step and start layer with the view edited from there, step by step (VisCtrl's Figure 6)."""
    check_sweep(run.settings)
    pipeline.check(views, run)
    # The last step removes almost no noise, so starting there shows nothing.
    steps, layers = _spread(run.settings.visctrl.steps - 1), _spread(len(models.backbone(run).blocks))
    for step, layer in run.counting("sweep", list(product(steps, layers))):
        varied = run.settings.replace(visctrl={"start_step": step, "start_layer": layer})
        cell = replace(run, settings=varied, progress=Progress())
        index, edit = pipeline.preview(views, cell)
        run.unet_evaluations = cell.unet_evaluations
        yield step, layer, composite(views.frame(index), edit.layer)


def _spread(count: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, GRID).round()).astype(int).tolist()
