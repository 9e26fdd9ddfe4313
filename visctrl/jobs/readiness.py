"""Which models a job needs, and whether they can be had. With all on this machine it needs no torch and no network."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from editors import registry
from editors.errors import VisCtrlError
from editors.extras import has_extra, install_command
from editors.instruction.source import INSTRUCTED
from editors.instruction.spec import KLEIN
from editors.material import probe
from editors.networks.fetching import weights
from editors.networks.fetching.weights import Source, is_path, on_disk
from editors.spec import EditorSpec
from multiview.running.run import Progress
from multiview.settings import Settings, Subject
from multiview.settings.in_memory import Place
from multiview.subjects.scenery import is_backdrop
from scenes.media.pictures import MediaFiles, list_pictures

DOWNLOAD_ADVICE = "To fetch models ahead, for use offline, run: visctrl doctor --download"
_ROLES = {"tracking.features": "features", "model": "diffusion", "parser": "parser"}
"""By the setting that names the model in an editor's spec."""


@dataclass(frozen=True)
class Model:
    name: str
    purpose: str
    source: Source

    def is_present(self) -> bool:
        if self.source.layout is None:
            return Path(self.name).is_file()
        return on_disk(self.name, self.source.layout) is not None

    def why_unobtainable(self) -> str | None:
        """For a model that is not present."""
        from editors.networks.fetching.download import Unobtainable, plan

        if self.source.layout is None or is_path(self.name):
            return "there is no such file or folder"
        try:
            plan(self.name, self.source.layout, half=True)
        except Unobtainable as error:
            return str(error)
        return None


class Parser(Model):
    """spaCy's model, which is a Python package or a folder, and so is never fetched."""

    def is_present(self) -> bool:
        return has_extra("text") and (Path(self.name).is_dir() or PathFinder.find_spec(self.name) is not None)

    def why_unobtainable(self) -> str:
        extra = "" if has_extra("text") else f"{install_command('text')} in a clone of visctrl, and then "
        return f"it is not installed. Run: {extra}python -m spacy download {self.name}"


def editing_models(settings: Settings) -> dict[str, Model]:
    """Every model that these settings name, by its role."""
    tracking = settings.tracking
    sam = Model(tracking.model, "selecting and tracking", weights.SAM)
    diffusion = (KLEIN.name, INSTRUCTED) if settings.spec is KLEIN else ("visctrl, paper, victoria", weights.DIFFUSION)
    return {
        "segmenter": Model(str(settings.sam), "selecting", weights.ORIGINAL_SAM) if settings.sam else sam,
        "tracker": sam,
        "features": Model(tracking.features, "light; finding subjects", weights.DINO),
        "material": Model(_material_features(tracking.features), "light; finding subjects", weights.DINO),
        "detector": Model(tracking.detector, "--subject", weights.DETECTOR),
        "diffusion": Model(settings.model, *diffusion),
        "parser": Parser(settings.victoria.parser, "victoria", Source("spaCy model", "")),
    }


def _material_features(features: str) -> str:
    """The probe reads the job's own DINOv2 if that has the width that it was fitted to."""
    if features == probe.FEATURES:
        return features
    # One that has yet to be fetched, or can't be read, says nothing of its width.
    with suppress(OSError, ValueError, KeyError):
        folder = weights.DINO.layout and on_disk(features, weights.DINO.layout)
        if folder and probe.reads(json.loads((folder / "config.json").read_bytes())["hidden_size"]):
            return features
    return probe.FEATURES


def require_models(settings: Settings, progress: Progress, *, tracks: bool = False) -> None:
    """Raise, naming them all, if this job needs models that are not here and can't be fetched.

    `tracks` says that the subject is followed through several views. A model that only some footage calls for, as
    DINOv2 after a cut, is not demanded.
    """
    models = editing_models(settings)
    absent = {role for role, model in models.items() if not model.is_present()}
    needed = {role for each in settings.all_subjects() for role in _roles(each, settings, tracks, absent.__contains__)}
    missing = _require(model for role, model in models.items() if role in needed & absent)
    if len(missing) > 1:
        progress.say(f"This job first needs {', '.join(missing)}. Each is downloaded once.")


def check_preset(settings: Settings) -> list[str]:
    """Raise if the models that this preset usually needs can't be had; otherwise list those to be downloaded first."""
    models = editing_models(settings)
    finding = [] if settings.spec.traits.finds_subject else ["segmenter", "features"]
    usual = [models[role] for role in (*finding, *_editor_roles(settings.spec))]
    usual += [models["material"]] * settings.spec.traits.paints
    return _require(model for model in usual if not model.is_present())


def _require(absent: Iterable[Model]) -> list[str]:
    """Their names, if all can be fetched."""
    models = list(dict.fromkeys(absent))
    # Side by side, so that a dead connection costs one wait.
    with ThreadPoolExecutor() as pool:
        reasons = list(pool.map(lambda model: model.why_unobtainable(), models))
    faults = [model.source.refusal(model.name, why) for model, why in zip(models, reasons, strict=True) if why]
    if faults:
        count = [f"This job needs {len(faults)} models that can't be had."] if len(faults) > 1 else []
        preset = [f"--preset {KLEIN.name}"] if any(model.source is INSTRUCTED for model in models) else []
        raise VisCtrlError(" ".join([*count, *faults, DOWNLOAD_ADVICE, *preset]))
    return [model.name for model in models]


def _editor_roles(spec: EditorSpec) -> list[str]:
    """Another package's editor loads its models itself."""
    return [_ROLES[setting] for setting in spec.models] if spec.name in registry.BUILT_IN else []


def _roles(subject: Subject, settings: Settings, tracks: bool, is_absent: Callable[[str], bool]) -> Iterator[str]:
    """The models that editing this subject is certain to load."""
    if settings.only_paintings_guide(subject) and not subject.keyframe:
        return  # The job will be refused for that.
    yield from _selection_roles(subject, settings, tracks)
    if subject.decal:
        return
    spec = settings.editor_for(subject)
    if spec.traits.paints and (subject.reference or subject.colour):
        yield from ("features", "material")
    # Painted views may be all that there is to edit, but a diffusion model is loaded before that is known.
    if not subject.keyframe or spec.traits.is_heavy or (tracks and subject.reference):
        yield from _editor_roles(spec)
    if len(subject.reference) > 1 and settings.weigh_references:
        yield "features"
    # Telling this takes reading the references, so it is skipped where the answer would change nothing.
    if any(map(is_absent, ("features", "material", "segmenter"))):
        yield from _reference_roles(subject)


def _selection_roles(subject: Subject, settings: Settings, tracks: bool) -> Iterator[str]:
    hints = subject, *subject.corrections
    if subject.subject and not (subject.box or subject.mask):
        yield from ("detector", "segmenter")
    if any((hint.box or hint.point) and not hint.mask for hint in hints):
        yield "segmenter"
    if subject.keep:
        yield "segmenter"
    if tracks and (subject.keep or (subject.keep_mask and not MediaFiles().has_one_per_view(subject.keep_mask))):
        yield "tracker"
    if not subject.is_selected:
        if subject.decal and not subject.invert:
            return
        if subject.keyframe or (settings.editor_for(subject).traits.finds_subject and not subject.invert):
            return  # The subject may be the whole picture.
        yield from ("features", "segmenter")
    if tracks and not (subject.mask and MediaFiles().has_one_per_view(subject.mask)):
        yield "tracker"


def _reference_roles(subject: Subject) -> Iterator[str]:
    """A reference with no mask and no transparency has its subject found; scenery, by DINOv2 alone."""
    if subject.reference_point or subject.reference_box:
        yield from ("features", "segmenter")
        return
    files = MediaFiles()
    # A file that can't be read is reported by the job, in its own words.
    with suppress(VisCtrlError, OSError):
        if subject.reference_mask or all(files.picture(path)[1] is not None for path in subject.reference):
            return
        yield "features"
        if subject.invert or not subject.mask or not _may_be_scenery(subject.mask, files):
            yield "segmenter"


def _may_be_scenery(mask: Place, files: MediaFiles) -> bool:
    if isinstance(mask, Path) and mask.is_dir():
        return is_backdrop(files.mask(list_pictures(mask)[0]))
    return files.has_one_per_view(mask) or is_backdrop(files.mask(mask))
