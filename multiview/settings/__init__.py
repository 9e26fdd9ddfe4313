"""The one settings schema behind YAML, the command line, the page and the nerfstudio plugin."""

import re
import reprlib
from collections.abc import Mapping, Sized
from contextlib import suppress
from importlib import resources
from numbers import Real
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from editors import registry
from editors.errors import VisCtrlError
from editors.patch.settings import PatchSettings
from editors.settings import KleinSettings, Schema, VictoriaSettings, VisCtrlSettings
from editors.spec import EditorSpec, Input
from multiview.settings.fields import explain, flag_type, is_group
from multiview.settings.in_memory import OneOrPerView, OnePicture, as_several
from multiview.settings.sharing import inheriting
from multiview.settings.values import as_hex, check_quadrilateral, flattened, respelt
from multiview.settings.yaml_files import read_yaml, with_paths_from

__all__ = ["PRESETS", "Hint", "Settings", "Subject", "explain", "flag_type", "is_group", "read_yaml", "with_paths_from"]

PRESETS = ("visctrl", "paper", "light", "victoria", "klein")
DEFAULT_PRESET = "visctrl"
PRESET_FOR_WORDS = "victoria"
MOST_SUBJECTS = 64
MOST_REFERENCES = 32
"""Each is held in memory, at up to 50 MB."""
MOST_POINTS = 256
"""In one view."""
MOST_MARKED_VIEWS = 4096
_OWN_LOOKS = "colour", "decal"
"""They say what a subject should become, whatever the preset."""


def _number_unless_padded(value: Any) -> Any:
    """00010 may be a file's stem, which only the views can tell."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) else value


def _listed(value: Any) -> Any:
    """One point or box, where there may be many."""
    is_one = isinstance(value, list | tuple) and value and isinstance(value[0], Real | str)
    return [value] if is_one else value


ViewName = Annotated[int | str, BeforeValidator(_number_unless_padded)]
"""For `Views.index_of`."""


class Hint(Schema):
    """Where the subject is in one view, in pixels of the upright picture."""

    at: ViewName = 0
    """The frame or view that the box, points or mask refer to: its number from 0, or its file name."""
    box: tuple[float, float, float, float] | None = None
    """A box around the subject: X0 Y0 X1 Y1."""
    point: tuple[tuple[float, float], ...] = Field(default=(), max_length=MOST_POINTS)
    """Points on the subject: X Y."""
    exclude: tuple[tuple[float, float], ...] = Field(default=(), max_length=MOST_POINTS)
    """Points that are not on the subject: X Y."""
    mask: OneOrPerView | None = None
    """The subject's mask in that view, or a folder with a mask for every view."""

    _one_point_or_many = field_validator("point", "exclude", mode="before")(_listed)


class Subject(Hint):
    """One thing to edit, and what it should become."""

    subject: str = ""
    """What to edit, in words. With no words, box, point or mask: the most prominent subject."""
    corrections: tuple[Hint, ...] = Field(default=(), max_length=MOST_MARKED_VIEWS)
    """In further views: clicks add a part or take one away; a box or a mask replaces the subject."""
    invert: bool = False
    """Edit everything except the subject."""
    grow: int = Field(default=0, ge=0, le=2048)
    """How many pixels past the subject an edit may change its outline or add to it."""
    feather: float = Field(default=1.0, ge=0, le=512)
    """How soft the edit's edge is, in pixels."""
    reference: tuple[OnePicture, ...] = Field(default=(), max_length=MOST_REFERENCES)
    """Photos of the look to give the subject."""
    reference_mask: tuple[OnePicture, ...] = Field(default=(), max_length=MOST_REFERENCES)
    """The subject in each reference; otherwise its alpha channel, otherwise found automatically."""
    reference_point: tuple[tuple[float, float], ...] = Field(default=(), max_length=MOST_REFERENCES)
    """A point on what to take from a reference: X Y, once for each reference."""
    reference_box: tuple[tuple[float, float, float, float], ...] = Field(default=(), max_length=MOST_REFERENCES)
    """A box around what to take, or inside a material for a swatch of it: X0 Y0 X1 Y1, once for each reference."""
    colour: str | None = None
    """Repaint the subject's main material, such as '#005AC8' or navy. Needs no reference and no diffusion model."""
    transfer: Literal["auto", "colour", "parts", "tile", "wrap", "backdrop"] = "auto"
    """How light lays a reference: its colour alone; patches, part for part; repeated whole; round a can; as scenery."""
    angle: float = Field(default=0.0, ge=-360, le=360)
    """How far a tile is turned anticlockwise, in degrees. With this or corners, auto lays a tile."""
    corners: tuple[float, float, float, float, float, float, float, float] | None = None
    """A plane for a tile or a decal, in the view at `at`, clockwise from its top left: X0 Y0 X1 Y1 X2 Y2 X3 Y3."""
    decal: OnePicture | None = None
    """A picture to put, with its alpha, on the surface at `corners`. Needs no reference, selection or model."""
    exposure: float = Field(default=0.0, ge=-8, le=8)
    """Brightens or darkens the new paint, in stops."""
    keep: tuple[tuple[float, float], ...] = Field(default=(), max_length=MOST_SUBJECTS)
    """A point, in the view at `at`, on a part or a thing in front that stays as it is: X Y."""
    keep_mask: OneOrPerView | None = None
    """A mask of what stays as it is in that view, or a folder with one for every view."""
    strength: float = Field(default=1.0, ge=0, le=1)
    """How far the subject moves toward the reference, from 0 (unchanged) to 1."""
    prompt: str = ""
    """What the source shows."""
    reference_prompt: str = ""
    """What the reference shows."""
    edit_prompt: str = ""
    """What a text edit should show, or klein's instruction. With no reference or preset, it selects victoria."""
    edit_words: tuple[str, ...] = ()
    """The words of the edit prompt that are the edit; by default, those that the prompt lacks."""
    keyframe: tuple[tuple[ViewName, OnePicture], ...] = Field(default=(), max_length=MOST_MARKED_VIEWS)
    """Your own finished version of view N, carried through the rest: N PICTURE. N is as for `at`."""
    start_from: OneOrPerView | None = None
    """A folder of views that another tool edited, to start from."""

    @field_validator("reference", "reference_mask", mode="before")
    @classmethod
    def _one_path_or_many(cls, value: Any, info: ValidationInfo) -> Any:
        return as_several(value, is_mask=info.field_name == "reference_mask")

    _one_place_or_many = field_validator("keep", "reference_point", "reference_box", mode="before")(_listed)
    _any_colour = field_validator("colour", mode="before")(as_hex)
    _points_or_numbers = field_validator("corners", mode="before")(flattened)

    @field_validator("corners")
    @classmethod
    def _of_a_plane(cls, corners: Any) -> Any:
        if corners:
            check_quadrilateral(corners)
        return corners

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, values: Any) -> Any:
        return respelt(values) if isinstance(values, Mapping) else values

    @property
    def is_selected(self) -> bool:
        """Whether the user said what to edit."""
        return bool(self.subject or self.box or self.point or self.mask or self.corrections)


class TrackingSettings(Schema):
    """How subjects are found and followed."""

    model: str = "facebook/sam2.1-hiera-tiny"
    """The SAM 2.1 model that selects and tracks: a hub id or a folder."""
    detector: str = "IDEA-Research/grounding-dino-tiny"
    """The model that finds a subject from words: Grounding DINO, OWLv2 or DETR."""
    features: str = "facebook/dinov2-small"
    """The DINOv2 model that matches parts and finds the most prominent subject."""
    select_size: int = Field(default=768, ge=128, le=1024, multiple_of=64)
    """The side at which SAM 2.1 sees the view in which the subject is selected."""
    size: int = Field(default=384, ge=128, le=1024, multiple_of=64)
    """The side at which SAM 2.1 sees the window around the subject while it follows it."""


class KeySettings(Schema):
    """When a frame of a clip becomes a key view."""

    unseen: float = Field(default=0.15, gt=0, le=1)
    """The share of the subject that the last key view must fail to show; more, in the first frames after it."""
    longest_gap: int = Field(default=32, ge=1, le=256)
    """The most frames between two key views."""


class Settings(Subject):
    """Everything that decides an edit. Values left out come from the preset."""

    preset: str = DEFAULT_PRESET
    """visctrl, paper, light, victoria, klein, the name of an editor that you installed, or your own YAML file."""
    subjects: Path | tuple[Subject, ...] = ()
    """A YAML file with up to 64 subjects, or with selections and corrections on several views."""
    editor: str = "visctrl"
    """The method that edits a view: visctrl, patch, victoria, klein or an installed one. The preset chooses it."""
    option: tuple[tuple[str, Any], ...] = ()
    """A setting of an editor that you installed: NAME VALUE."""
    every_view: bool = False
    """Edit each view with the editor instead of carrying key views."""
    model: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    """The diffusion model: a hub id, a diffusers folder or, for Stable Diffusion, a single .safetensors file."""
    sam: Path | None = None
    """An original SAM .pth file, to select with in place of SAM 2.1."""
    device: str | None = Field(default=None, pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    """cpu, cuda or mps; by default the best present."""
    precision: Literal["float32", "bfloat16", "float16"] | None = None
    """The networks' precision; by default the best for the device."""
    colour_space: str | None = None
    """The colour space of EXR, DPX and other plates, such as ACEScg; by default their tag, or linear for EXR."""
    seed: int = Field(default=0, ge=0)
    """Seeds everything that is drawn at random."""
    weigh_references: bool = True
    """With several references, favour for each view those that look most like it."""
    tracking: TrackingSettings = TrackingSettings()
    key_views: KeySettings = KeySettings()
    patch: PatchSettings = PatchSettings()
    visctrl: VisCtrlSettings = VisCtrlSettings()
    victoria: VictoriaSettings = VictoriaSettings()
    klein: KleinSettings = KleinSettings()

    @field_validator("option", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        return list(value.items()) if isinstance(value, Mapping) else value

    @field_validator("subjects", mode="before")
    @classmethod
    def _few_enough(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            _check_count(value, "This job")
        return value

    def __init__(self, /, **values: Any) -> None:
        by_text = values.get("edit_prompt") and not as_several(values.get("reference"))
        preset = str(values.get("preset", PRESET_FOR_WORDS if by_text else DEFAULT_PRESET) or "")
        given = _merged({}, respelt(values))
        try:
            super().__init__(**_merged(_read_preset(preset), {**given, "preset": preset}))
        except ValidationError as error:
            raise VisCtrlError(explain(error, type(self))) from None
        _mark_as_set(self, given)
        self.of_editor(self.spec)

    @property
    def spec(self) -> EditorSpec:
        """The editor that the preset chose."""
        return registry.find(self.editor)

    def only_paintings_guide(self, subject: Subject) -> bool:
        """Whether nothing but its keyframes says what this subject should become."""
        return bool(self.spec.accepts) and not any(getattr(subject, name) for name in (*self.spec.accepts, *_OWN_LOOKS))

    def option_without_diffusion(self) -> str | None:
        """If every subject has a look that sets the preset aside, the first one's flag."""
        given = [next((name for name in _OWN_LOOKS if getattr(each, name)), None) for each in self.all_subjects()]
        return f"--{given[0]}" if all(given) else None

    def editor_for(self, subject: Subject) -> EditorSpec:
        is_plain = subject.colour or subject.decal or self.only_paintings_guide(subject)
        return registry.WITHOUT_DIFFUSION if is_plain else self.spec

    def of_editor(self, spec: EditorSpec) -> Schema:
        """An editor's own settings: a built-in one's group, or else the options."""
        if spec.name in registry.BUILT_IN:
            if self.option and spec is self.spec:
                raise VisCtrlError(
                    f"--option is for installed editors. Use --{spec.name}.NAME for this one's settings."
                )
            return getattr(self, spec.name)
        try:
            return spec.settings(**{name.replace("-", "_"): value for name, value in self.option})
        except ValidationError as error:
            names = ", ".join(spec.settings.model_fields) or "none"
            raise VisCtrlError(f"{explain(error, spec.settings)} The options of {spec.name} are: {names}.") from None

    def models_of(self, spec: EditorSpec) -> list[str]:
        """The hub ids, files and folders of an editor's models."""
        own = self.of_editor(spec)
        names = (attrgetter(name)(own if name in spec.settings.model_fields else self) for name in spec.models)
        return [str(name) for name in names if name]

    def replace(self, **values: Any) -> Self:
        """A checked copy with some values changed. Another preset fills only what was not set before."""
        return type(self)(**_merged(_merged({}, self.model_dump(exclude_unset=True)), respelt(values)))

    def all_subjects(self) -> tuple[Subject, ...]:
        """The job's subjects. What a listed subject leaves out of its look, it takes from these settings."""
        own = self.model_dump(include=set(Subject.model_fields))
        listed = _read_subjects(self.subjects) if isinstance(self.subjects, Path) else self.subjects
        if not listed:
            return (_resolved(own),)
        if self.is_selected:
            raise VisCtrlError("--subjects selects the subjects. Move --box, --point, --mask and --subject into it.")
        if self.keep or self.keep_mask or self.corners:
            raise VisCtrlError("--keep, --keep-mask and --corners belong to one subject. Move them into --subjects.")
        return tuple(_resolved(inheriting(subject.model_dump(exclude_unset=True), own)) for subject in listed)


def presets_accepting(name: Input) -> list[str]:
    return [preset for preset in PRESETS if name in registry.find(_read_preset(preset)["editor"]).accepts]


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        if isinstance(value, BaseModel):
            value = value.model_dump(exclude_unset=True)
        if name == "option" and isinstance(value, list | tuple):
            # Options merge by name, as a group's settings do. The schema refuses what is not pairs.
            with suppress(TypeError, ValueError):
                value = dict(value)
        nested = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = _merged(base[name], value) if nested else value
    return merged


def _mark_as_set(model: BaseModel, given: Mapping[str, Any]) -> None:
    """Count only what the user gave as set, so that `replace` can tell it from what a preset gave."""
    model.model_fields_set.intersection_update(given)
    for name, value in given.items():
        if isinstance(value, Mapping) and isinstance(group := getattr(model, name), BaseModel):
            _mark_as_set(group, value)


def _read_preset(name: str) -> dict[str, Any]:
    if name in PRESETS:
        with resources.as_file(resources.files("multiview.presets") / f"{name}.yaml") as shipped:
            return read_yaml(shipped)
    path = Path(name)
    if not path.is_file():
        if name in registry.installed_names():
            return {"editor": name}
        fault = f"There is no preset '{name}'" if name.strip() else "The preset is empty"
        raise VisCtrlError(f"{fault}. Use {', '.join(_preset_names())} or the path of a YAML file.")
    values = read_yaml(path) or {}
    if not isinstance(values, dict):
        raise VisCtrlError(f"{path} must hold settings as 'name: value' lines.")
    base = values.get("preset", DEFAULT_PRESET)
    if base not in PRESETS and base not in registry.installed_names():
        fault = f"builds on preset {reprlib.repr(base)}" if base else "has an empty preset"
        raise VisCtrlError(f"{path} {fault}. Use one of {', '.join(_preset_names())}.")
    return _merged(_read_preset(base) if base in PRESETS else {"editor": base}, with_paths_from(path.parent, values))


def _preset_names() -> list[str]:
    return [*PRESETS, *registry.installed_names()]


def _read_subjects(path: Path) -> tuple[Subject, ...]:
    listed = with_paths_from(path.parent, read_yaml(path))
    if isinstance(listed, dict):
        listed = listed.get("subjects", [listed])
    if not isinstance(listed, list) or not listed:
        raise VisCtrlError(f"{path} must hold a list of subjects, such as '- {{box: [0, 0, 9, 9], reference: a.jpg}}'.")
    _check_count(listed, str(path))
    try:
        return tuple(Subject.model_validate(each) for each in listed)
    except ValidationError as error:
        raise VisCtrlError(f"{path}: {explain(error, Subject)}") from None


def _check_count(subjects: Sized, owner: str) -> None:
    if len(subjects) > MOST_SUBJECTS:
        raise VisCtrlError(f"{owner} has {len(subjects)} subjects. Give at most {MOST_SUBJECTS}, or use several jobs.")


def _resolved(values: dict[str, Any]) -> Subject:
    subject = Subject.model_validate(values)
    is_tile = subject.transfer == "auto" and (subject.corners or subject.angle) and not subject.decal
    return subject.model_copy(update={"transfer": "tile"}) if is_tile else subject
