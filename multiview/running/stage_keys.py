"""The settings in each stage's key: all of them, but for those that a test shows not to matter to the stage."""

from collections.abc import Sequence
from typing import Any

from editors import registry
from multiview.pictures.views import FrameOf, PictureFile
from multiview.running.provenance import library_versions, model_key, source_key
from multiview.running.run import Run
from multiview.running.store import digest
from multiview.settings import Hint, Subject

_EDITORS_GROUPS = {"option", *registry.BUILT_IN}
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


def edit_key(subject: Subject, run: Run) -> tuple[Any, ...]:
    """`stage_key`, with the subject's look and its editor's code, settings and models."""
    settings, spec = run.settings, run.settings.editor_for(subject)
    look = {name: value for name, value in subject if name not in _SELECTION}
    # It may be a pattern. The pictures that it comes to count by `pictures_key`.
    look["start_from"] = str(subject.start_from)
    models = [(name, model_key(name)) for name in settings.models_of(spec)]
    return stage_key("edit", run), look, spec.name, _installed_code(spec.name), settings.of_editor(spec), models


def pictures_key(pictures: Sequence[PictureFile]) -> list[tuple[str, int]]:
    """Each picture by its file's content. A clip is read once, and not once for each of its frames."""
    places = [(each.path, each.number) if isinstance(each, FrameOf) else (each, 0) for each in pictures]
    contents = {path: digest(path) for path in {path for path, _ in places}}
    return [(contents[path], number) for path, number in places]


def _installed_code(editor: str) -> object:
    origin = registry.origin(editor)
    return origin and (
        origin.value,
        source_key(origin.module.split(".")[0]),
        origin.dist and library_versions(origin.dist.name),
    )
