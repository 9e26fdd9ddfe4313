"""The patch editor, as the pipeline knows it."""

from typing import TYPE_CHECKING

from editors.patch.settings import PatchSettings
from editors.spec import EditorSetup, EditorSpec, Traits

if TYPE_CHECKING:
    from editors.base import Editor, Look


def _build(setup: EditorSetup) -> "Editor":
    from editors.patch.editor import PatchEditor

    # The user may have painted the eyes or the windows too.
    settings = setup.settings.model_copy(update={"keep_parts": False}) if setup.from_paintings else setup.settings
    return PatchEditor(setup.networks.dino(), setup.look, settings)


def _mends(look: "Look") -> bool:
    """Patches can redraw worn stripes where they are. Fur would only shimmer."""
    from editors.patch.light import is_bold

    return any(is_bold(each.picture, each.mask) for each in look.references)


PATCH = EditorSpec(
    name="patch", build=_build, settings=PatchSettings, models=("tracking.features",), traits=Traits(mends=_mends)
)
