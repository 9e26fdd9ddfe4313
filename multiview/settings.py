"""The one settings schema behind YAML, the command line, the page and the nerfstudio plugin."""

import difflib
import re
import reprlib
from collections.abc import Mapping, Sized
from importlib import resources
from pathlib import Path
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from editors.errors import VisCtrlError
from editors.patch.settings import PatchSettings
from editors.settings import Schema, VictoriaSettings, VisCtrlSettings
from multiview.yaml_files import read_yaml, with_paths_from

PRESETS = ("visctrl", "paper", "light", "victoria")
MOST_SUBJECTS = 64
MOST_REFERENCES = 32
"""Each is held in memory, at up to 50 MB."""
MOST_POINTS = 256
"""In one view."""
MOST_MARKED_VIEWS = 4096


def _number_unless_padded(value: Any) -> Any:
    """00010 may be a file's stem, which only the views can tell."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) else value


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
    mask: Path | None = None
    """The subject's mask in that view, or a folder with a mask for every view."""

    @field_validator("point", "exclude", mode="before")
    @classmethod
    def _one_point_or_many(cls, value: Any) -> Any:
        is_one = isinstance(value, list | tuple) and value and isinstance(value[0], int | float | str)
        return [value] if is_one else value


class Subject(Hint):
    """One thing to edit, and what it should become."""

    subject: str = ""
    """What to edit, in words. With no words, box, point or mask: the most prominent subject."""
    corrections: tuple[Hint, ...] = Field(default=(), max_length=MOST_MARKED_VIEWS)
    """Where the subject is in further views."""
    invert: bool = False
    """Edit everything except the subject."""
    grow: int = Field(default=0, ge=0, le=2048)
    """How many pixels past the subject an edit may change its outline or add to it."""
    feather: float = Field(default=1.0, ge=0, le=512)
    """How soft the edit's edge is, in pixels."""
    reference: tuple[Path, ...] = Field(default=(), max_length=MOST_REFERENCES)
    """Photos of the look to give the subject."""
    reference_mask: tuple[Path, ...] = Field(default=(), max_length=MOST_REFERENCES)
    """The subject in each reference; otherwise its alpha channel, otherwise found automatically."""
    strength: float = Field(default=1.0, ge=0, le=1)
    """How far the subject moves toward the reference, from 0 (unchanged) to 1."""
    prompt: str = ""
    """What the source shows."""
    reference_prompt: str = ""
    """What the reference shows."""
    edit_prompt: str = ""
    """What a text edit should show. Without a reference, this selects the victoria preset."""
    edit_words: tuple[str, ...] = ()
    """The words of the edit prompt that are the edit; by default, those that the prompt lacks."""
    keyframe: tuple[tuple[ViewName, Path], ...] = Field(default=(), max_length=MOST_MARKED_VIEWS)
    """Your own finished version of view N, carried through the rest: N PICTURE. N is as for `at`."""
    start_from: Path | None = None
    """A folder of views that another tool edited, to start from."""

    @field_validator("reference", "reference_mask", mode="before")
    @classmethod
    def _one_path_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path) else value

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
    """The share of the subject that the last key view must fail to show."""
    longest_gap: int = Field(default=32, ge=1, le=256)
    """The most frames between two key views."""


class Settings(Subject):
    """Everything that decides an edit. Values left out come from the preset."""

    preset: str = "visctrl"
    """visctrl, paper, light, victoria, or your own YAML file."""
    subjects: Path | tuple[Subject, ...] = ()
    """A YAML file with up to 64 subjects, or with selections and corrections on several views."""
    editor: Literal["visctrl", "patch", "victoria"] = "visctrl"
    """The method that edits a view; the preset chooses it."""
    every_view: bool = False
    """Edit each view with the editor instead of carrying key views."""
    model: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    """The diffusion model: a hub id, a diffusers folder or a single .safetensors file."""
    sam: Path | None = None
    """An original SAM .pth file, to select with in place of SAM 2.1."""
    device: str | None = Field(default=None, pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    """cpu, cuda or mps; by default the best present."""
    precision: Literal["float32", "bfloat16", "float16"] | None = None
    """The networks' precision; by default the best for the device."""
    seed: int = Field(default=0, ge=0)
    """Seeds everything that is drawn at random."""
    weigh_references: bool = True
    """With several references, favour for each view those that look most like it."""
    tracking: TrackingSettings = TrackingSettings()
    key_views: KeySettings = KeySettings()
    patch: PatchSettings = PatchSettings()
    visctrl: VisCtrlSettings = VisCtrlSettings()
    victoria: VictoriaSettings = VictoriaSettings()

    @field_validator("subjects", mode="before")
    @classmethod
    def _few_enough(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            _check_count(value, "This job")
        return value

    def __init__(self, /, **values: Any) -> None:
        by_text = values.get("edit_prompt") and not values.get("reference")
        preset = str(values.get("preset", "victoria" if by_text else "visctrl") or "")
        given = _merged({}, values)
        try:
            super().__init__(**_merged(_read_preset(preset), {**given, "preset": preset}))
        except ValidationError as error:
            raise VisCtrlError(explain(error, type(self))) from None
        _mark_as_set(self, given)

    def replace(self, **values: Any) -> Self:
        """A checked copy with some values changed. Another preset fills only what was not set before."""
        return type(self)(**_merged(self.model_dump(exclude_unset=True), values))

    def all_subjects(self) -> tuple[Subject, ...]:
        """The job's subjects. What a listed subject leaves out of its look, it takes from these settings."""
        own = self.model_dump(include=set(Subject.model_fields))
        listed = _read_subjects(self.subjects) if isinstance(self.subjects, Path) else self.subjects
        if not listed:
            return (Subject(**own),)
        if self.is_selected:
            raise VisCtrlError("--subjects selects the subjects. Move --box, --point, --mask and --subject into it.")
        return tuple(_inheriting(subject, own) for subject in listed)


def is_group(annotation: Any) -> bool:
    """Whether this is a group of settings, such as `tracking`."""
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def flag_type(field: FieldInfo) -> Any:
    """What a setting's flag takes; None for lists of records, which only YAML can hold."""
    return _as_typed(field.annotation)


def _as_typed(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return _as_typed(get_args(kind)[0])
    if get_origin(kind) is tuple:
        items = tuple(map(_as_typed, get_args(kind)))
        return None if any(map(is_group, items)) else GenericAlias(tuple, items)
    if get_origin(kind) in (Union, UnionType):
        plain = [typed for each in get_args(kind) if each is not NoneType and (typed := _as_typed(each))]
        # The schema itself tells a number from a name.
        return str if str in plain else next(iter(plain), None)
    return kind


def explain(error: ValidationError, schema: type[BaseModel]) -> str:
    """The first fault in one line, with the nearest real name for a misspelt one."""
    # Each branch of a union reports its own fault; the deepest is the branch that the user meant.
    fault = max(error.errors(), key=lambda each: len(each["loc"]))
    place = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
    if fault["type"] == "too_long":
        return f"Setting '{'.'.join(place)}' has too many entries. Give at most {fault['ctx']['max_length']}."
    if fault["type"] != "extra_forbidden":
        return f"Setting '{'.'.join(place)}' can't be {reprlib.repr(fault['input'])}: {fault['msg'].lower()}."
    nearest = difflib.get_close_matches(place[-1], _names_in(schema), n=1)
    fix = f"Did you mean '{nearest[0]}'?" if nearest else "See --help for the settings."
    return f"There is no setting '{'.'.join(place)}'. {fix}"


def _names_in(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return [*fields, *(name for field in fields.values() for name in _names_in(field.annotation))]
    return [name for part in get_args(annotation) for name in _names_in(part)]


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        if isinstance(value, BaseModel):
            value = value.model_dump(exclude_unset=True)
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
    if not name.strip():
        raise VisCtrlError(f"The preset is empty. Use {', '.join(PRESETS)} or the path of a YAML file.")
    path = Path(name)
    if not path.is_file():
        raise VisCtrlError(f"There is no preset '{name}'. Use {', '.join(PRESETS)} or the path of a YAML file.")
    values = read_yaml(path) or {}
    if not isinstance(values, dict):
        raise VisCtrlError(f"{path} must hold settings as 'name: value' lines.")
    base = values.get("preset", "visctrl")
    if base not in PRESETS:
        fault = f"builds on preset {reprlib.repr(base)}" if base else "has an empty preset"
        raise VisCtrlError(f"{path} {fault}. Use one of {', '.join(PRESETS)}.")
    return _merged(_read_preset(base), with_paths_from(path.parent, values))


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


def _inheriting(subject: Subject, shared: dict[str, Any]) -> Subject:
    own = subject.model_dump(exclude_unset=True)
    # The shared masks belong to the shared references.
    return Subject.model_validate(shared | ({"reference_mask": ()} if "reference" in own else {}) | own)
