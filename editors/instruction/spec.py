"""The instruction editor, as the pipeline knows it."""

from typing import TYPE_CHECKING

from editors.settings import KleinSettings
from editors.spec import EditorSetup, EditorSpec, Traits

if TYPE_CHECKING:
    from editors.base import Editor


def _build(setup: EditorSetup) -> "Editor":
    from editors.instruction.editor import InstructionEditor

    return InstructionEditor(setup.networks.instructed(), setup.look, setup.settings)


KLEIN = EditorSpec(
    name="klein",
    build=_build,
    settings=KleinSettings,
    accepts=("reference", "edit_prompt"),
    models=("model",),
    # The model must recognise the scene, and its result is registered by what it should have left alone.
    traits=Traits(is_heavy=True, surroundings=0.15),
)
