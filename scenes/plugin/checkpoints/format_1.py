"""The hash by which version 0.1.0 told whether a checkpoint was edited with the flags at hand.

It covered every setting of that day, in order, with its defaults and presets, read as YAML 1.1. Users' checkpoints hold
it, so nothing here may change, or follow the rest of the package.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, field_validator

_PRESETS: dict[str, dict[str, Any]] = {
    "visctrl": {},
    "light": {"editor": "patch"},
    "victoria": {"editor": "victoria"},
    "paper": {"every_view": True, "visctrl": {"passes": 5, "guidance": 6, "correct_drift": False}},
}
_FILES = {"mask", "reference", "reference_mask", "keyframe", "start_from", "subjects", "sam"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Hint(_Strict):
    at: int | str = 0
    box: tuple[float, float, float, float] | None = None
    point: tuple[tuple[float, float], ...] = ()
    exclude: tuple[tuple[float, float], ...] = ()
    mask: Path | None = None

    @field_validator("at", mode="before")
    @classmethod
    def _number_if_digits(cls, value: Any) -> Any:
        return int(value) if isinstance(value, str) and value.isdecimal() else value

    @field_validator("point", "exclude", mode="before")
    @classmethod
    def _one_point_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, list | tuple) and value and isinstance(value[0], int | float) else value


class _Subject(_Hint):
    subject: str = ""
    corrections: tuple[_Hint, ...] = ()
    invert: bool = False
    grow: int = 0
    feather: float = 1.0
    reference: tuple[Path, ...] = ()
    reference_mask: tuple[Path, ...] = ()
    strength: float = 1.0
    prompt: str = ""
    reference_prompt: str = ""
    edit_prompt: str = ""
    edit_words: tuple[str, ...] = ()
    keyframe: tuple[tuple[int, Path], ...] = ()
    start_from: Path | None = None

    @field_validator("reference", "reference_mask", mode="before")
    @classmethod
    def _one_path_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path) else value


class _Tracking(_Strict):
    model: str = "facebook/sam2.1-hiera-tiny"
    detector: str = "IDEA-Research/grounding-dino-tiny"
    features: str = "facebook/dinov2-small"
    select_size: int = 768
    size: int = 384


class _KeyViews(_Strict):
    unseen: float = 0.15
    longest_gap: int = 32


class _Patch(_Strict):
    tokens: int = 900
    scale: float = 1.0
    shading: float = 1.0
    keep_parts: bool = True


class _VisCtrl(_Strict):
    steps: int = 5
    first_steps: int | None = None
    passes: int = 3
    warm_passes: int = 1
    start_step: int = 1
    start_layer: int = 1
    guidance: float = 1.0
    alpha: float | None = None
    correct_drift: bool = True


class _Victoria(_Strict):
    steps: int = 50
    guidance: float = 7.5
    structure: float | None = None
    linking: float = 0.5
    step_size: float = 20.0
    blend: bool = True
    blend_from: float = 0.2
    threshold: float = 0.3
    parser: str = "en_core_web_sm"


class _Settings(_Subject):
    preset: str = "visctrl"
    subjects: Path | tuple[_Subject, ...] = ()
    editor: str = "visctrl"
    every_view: bool = False
    model: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    sam: Path | None = None
    device: str | None = None
    precision: str | None = None
    seed: int = 0
    weigh_references: bool = True
    tracking: _Tracking = _Tracking()
    key_views: _KeyViews = _KeyViews()
    patch: _Patch = _Patch()
    visctrl: _VisCtrl = _VisCtrl()
    victoria: _Victoria = _Victoria()


def hash_of(flags: Mapping[str, Any]) -> str | None:
    """None for flags that version 0.1.0 would not have taken."""
    by_text = flags.get("edit_prompt") and not flags.get("reference")
    preset = str(flags.get("preset") or ("victoria" if by_text else "visctrl"))
    try:
        settings = _Settings(**_merged(_preset(preset), {**flags, "preset": preset}))
        return _digest((settings, _subjects(settings)))
    except OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError, yaml.YAMLError:
        return None


def _preset(name: str) -> dict[str, Any]:
    if name in _PRESETS:
        return _PRESETS[name]
    values = _read(Path(name)) or {}
    return _merged(_PRESETS[values.get("preset", "visctrl")], values)


def _subjects(settings: _Settings) -> list[_Subject]:
    shared, listed = settings.model_dump(include=set(_Subject.model_fields)), settings.subjects
    if isinstance(listed, Path):
        content = _read(listed)
        records = content.get("subjects", [content]) if isinstance(content, dict) else content
        listed = tuple(map(_Subject.model_validate, records))
    given = [each.model_dump(exclude_unset=True) for each in listed] or [{}]
    whole = [shared | ({"reference_mask": ()} if "reference" in own else {}) | own for own in given]
    return list(map(_Subject.model_validate, whole))


def _read(path: Path) -> Any:
    def placed(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: placed(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [placed(item, name) for item in value]
        return path.parent / Path(value).expanduser() if name in _FILES and isinstance(value, str) else value

    return placed(yaml.safe_load(path.read_bytes()), "")


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    groups = [name for name in over if isinstance(over[name], Mapping) and isinstance(base.get(name), Mapping)]
    return {**base, **over, **{name: _merged(base[name], over[name]) for name in groups}}


def _digest(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = list(value)
    if isinstance(value, Path) and value.is_dir():
        value = [(entry.name, entry) for entry in sorted(value.iterdir()) if entry.is_file()]
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    text = f"[{','.join(map(_digest, value))}]" if isinstance(value, list | tuple) else repr(value)
    return hashlib.sha256(text.encode()).hexdigest()
