"""The diffusion editors, as the pipeline knows them."""

from typing import TYPE_CHECKING

from editors.settings import VictoriaSettings, VisCtrlSettings
from editors.spec import EditorSetup, EditorSpec, Traits

if TYPE_CHECKING:
    from editors.base import Editor


def _build_visctrl(setup: EditorSetup) -> "Editor":
    from editors.diffusion.visctrl import VisCtrlEditor

    return VisCtrlEditor(setup.networks.backbone(), setup.look, setup.settings, setup.record_figures)


def _build_victoria(setup: EditorSetup) -> "Editor":
    from editors.diffusion.victoria import VictoriaEditor

    return VictoriaEditor(setup.networks.backbone(), setup.look, setup.settings, setup.record_figures)


VISCTRL = EditorSpec(
    name="visctrl",
    build=_build_visctrl,
    settings=VisCtrlSettings,
    models=("model",),
    traits=Traits(diffuses=True, is_heavy=True),
)
VICTORIA = EditorSpec(
    name="victoria",
    build=_build_victoria,
    settings=VictoriaSettings,
    accepts=("edit_prompt",),
    models=("model", "parser"),
    traits=Traits(diffuses=True, is_heavy=True, finds_subject=True),
)
