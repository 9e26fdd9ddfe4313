"""The patch editor, as the pipeline knows it."""

from typing import TYPE_CHECKING

from editors.patch.settings import PatchSettings
from editors.spec import EditorSetup, EditorSpec, Mending, Traits

if TYPE_CHECKING:
    from editors.base import Editor, Look


def _build(setup: EditorSetup) -> "Editor":
    from editors.patch.editor import PatchEditor

    return PatchEditor(setup.networks.dino, setup.look, setup.settings)


def _mends(look: "Look") -> Mending:
    """A chart is smoothed all over. Patches can redraw worn stripes where they are, and fur would only shimmer."""
    from editors.light.pattern import is_bold

    if look.transfer == "tile":
        return "all"
    is_striped = look.transfer == "parts" and any(is_bold(each.picture, each.mask) for each in look.references)
    return "worn" if is_striped else None


PATCH = EditorSpec(
    name="patch",
    build=_build,
    settings=PatchSettings,
    models=("tracking.features",),
    traits=Traits(paints=True, mends=_mends),
)
