"""The settings in each stage's key: all of them, but for those that a test shows not to matter to the stage."""

from typing import Any

from multiview.provenance import model_key
from multiview.run import Run
from multiview.settings import Hint, Subject

_EDITORS_GROUPS = {"patch", "visctrl", "victoria"}
_REPLACED = {"preset", "subjects", "device", "precision", *Subject.model_fields}
"""These count through what they resolve to: other settings, the device in use, and the subject at hand."""
_OF_THE_EDITOR = {"editor", "model", "seed", "weigh_references", "every_view", *_EDITORS_GROUPS}
_UNUSED = {
    "select": {*_OF_THE_EDITOR, "key_views"},
    "track": {*_OF_THE_EDITOR, "key_views"},
    "motion": {*_OF_THE_EDITOR, "key_views"},
    "plan": _OF_THE_EDITOR,
    # Of the editors' settings and models, `edit_key` adds those of the one in use.
    "edit": {"editor", "model", "key_views", *_EDITORS_GROUPS},
}
_SELECTION = {"corrections", *Hint.model_fields}
"""An edit sees these only as masks, which name its entries."""


def stage_key(stage: str, run: Run) -> tuple[Any, ...]:
    """The job's settings, device and models, as far as this stage may depend on them."""
    settings = run.settings
    values = {name: value for name, value in settings if name not in _REPLACED | _UNUSED[stage]}
    values["sam"] = settings.sam and model_key(settings.sam)
    return values, [model_key(name) for _, name in settings.tracking if isinstance(name, str)], run.compute_key


def edit_key(subject: Subject, editor: str, run: Run) -> tuple[Any, ...]:
    settings = run.settings
    look = {name: value for name, value in subject if name not in _SELECTION}
    names = [] if editor == "patch" else [settings.model, settings.victoria.parser]
    return stage_key("edit", run), look, editor, getattr(settings, editor), [(name, model_key(name)) for name in names]
