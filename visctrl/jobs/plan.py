"""All that one job will read and write, checked against each other before any work."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from editors.errors import VisCtrlError
from multiview.running.run import Progress
from multiview.running.store import Store
from multiview.settings import PRESETS, Settings
from multiview.settings.agreement import check_agreement
from scenes.media.io import check_clip_outputs, check_photo_outputs, open_clip
from scenes.media.outputs import check_output
from scenes.media.outputs.places import Places, real
from scenes.media.stills import FORMATS
from visctrl.jobs.readiness import require_models

Kind = Literal["image", "video", "scene", "generate", "sweep"]

_WRITTEN_IN_TURN = {"output": 0, "save_masks": 0, "save_layer": 0, "save_passes": 0, "save_attention": 1, "report": 2}
_PARTS_OF_A_SCENE = {"splats.ply", "original.ply", "before_after.mp4", "dataset", "run"}


@dataclass(frozen=True)
class Target:
    option: str
    path: Path
    is_folder: bool


@dataclass(frozen=True)
class Plan:
    kind: Kind
    source: Path | None
    """None for frames in memory and for a generated picture."""
    settings: Settings
    options: Mapping[str, Any]

    def path(self, option: str) -> Path | None:
        return None if self.options.get(option) is None else Path(self.options[option])

    @property
    def overwrite(self) -> bool:
        return bool(self.options.get("overwrite"))

    @property
    def is_sheet(self) -> bool:
        """Whether the result is a preview of one view, rather than of a part of a clip."""
        return bool(self.options.get("preview")) and all(self.options.get(end) is None for end in ("start", "end"))

    @property
    def result(self) -> Path:
        """A preview goes to the output itself if that is a PNG, otherwise to a PNG beside it."""
        path = Path(self.options["output"])
        return path.absolute().with_suffix(".preview.png") if self.is_sheet and path.suffix.lower() != ".png" else path

    @cached_property
    def targets(self) -> list[Target]:
        result = self.result
        is_folder = self.kind in ("scene", "generate") or (self.kind == "video" and not result.suffix)
        targets = [Target("output", result, is_folder and not self.is_sheet)]
        for option, turn in _WRITTEN_IN_TURN.items():
            if option != "output" and (path := self.path(option)) and (turn or not self.is_sheet):
                is_file = option == "report" or (option == "save_layer" and path.suffix)
                targets.append(Target(option, path, not is_file))
        return targets

    @cached_property
    def setting_files(self) -> list[Path]:
        """References, masks, painted views and the like, for all subjects."""
        return list(dict.fromkeys(_paths_in([self.settings, self.settings.all_subjects()])))

    @cached_property
    def model_files(self) -> list[Path]:
        """The models that are named by a path and not by a hub id."""
        tracking = self.settings.tracking
        names = self.settings.model, tracking.model, tracking.detector, tracking.features, self.settings.victoria.parser
        return [path for name in names if name and os.path.lexists(path := Path(name).expanduser())]

    @cached_property
    def inputs(self) -> list[Path]:
        splats = self.path("splats")
        preset = None if self.settings.preset in PRESETS else Path(self.settings.preset)
        # A run's config.yml only marks the folder that holds its checkpoint.
        run = splats.parent if splats and splats.suffix == ".yml" else None
        named = [self.source, splats, run, preset, *self.setting_files, *self.model_files]
        return [*filter(None, named), *(_capture_files(self.source) if self.kind == "scene" and self.source else ())]

    def holders(self, option: str) -> list[Path]:
        """The job's other outputs that this one lies in."""
        places = Places((target.path, target.path) for target in self.targets)
        return [path for target in self.targets if target.option == option for path in places.around(target.path)]

    def check(self) -> None:
        for subject in self.settings.all_subjects():
            check_agreement(subject, self.settings)
        self._check_names()
        for inner, outer in permutations(self.targets, 2):
            self._check_apart(inner, outer)
        cache = Places([(Store().root, True)])
        for target in self.targets:
            path = target.path
            check_output(path, self.inputs, self.overwrite, target.is_folder, is_part=bool(self.holders(target.option)))
            if cache.at(path) or cache.inside(path):
                raise VisCtrlError(f"{path} would hold the stored work. Choose another output, or move VISCTRL_CACHE.")
            home = next(folder for folder in real(path).parents if os.path.lexists(folder))
            if not (home.is_dir() and os.access(home, os.W_OK)):
                raise VisCtrlError(f"Can't write {path}: {home} is not a writable folder. Choose another place.")

    def require_models(self, progress: Progress) -> None:
        require_models(self.settings, progress, tracks=self.kind in ("video", "scene") and not self.is_sheet)

    def _check_names(self) -> None:
        if self.path("save_attention") and (option := self.settings.option_without_diffusion()):
            raise VisCtrlError(
                f"--save-attention shows a diffusion model's attention, and {option} uses none. Drop it."
            )
        if self.path("save_attention") and not self.settings.spec.traits.diffuses:
            raise VisCtrlError(
                "--save-attention shows Stable Diffusion's attention. Use --preset visctrl, paper or victoria."
            )
        if self.settings.colour_space and self.kind in ("scene", "generate"):
            raise VisCtrlError(f"--colour-space is for photos and clips, not for {self.kind} jobs. Leave it out.")
        if self.kind == "image" and not self.is_sheet:
            check_photo_outputs(self.result, self.path("save_layer"))
        if self.kind == "video" and not self.is_sheet:
            if self.source and self.source.suffix.lower() in FORMATS and self.source.is_file():
                # For a photo, the mistake to name is the command and not the output's suffix.
                open_clip(self.source)
            check_clip_outputs(self.result, self.options.get("codec"), self.path("save_layer"))

    def _check_apart(self, inner: Target, outer: Target) -> None:
        """One output may lie in another's folder if it is written later, and under a name of its own."""
        place = Places([(outer.path, outer)])
        if place.at(inner.path):
            raise VisCtrlError(f"Two outputs are both named {inner.path}. Give each its own name.")
        if not place.around(inner.path):
            return
        is_scene = (self.kind, outer.option) == ("scene", "output")
        name = Path(real(inner.path).parts[len(real(outer.path).parts)].lower())
        is_taken = name.suffix in FORMATS or (is_scene and name.name in _PARTS_OF_A_SCENE)
        is_later = is_scene or _WRITTEN_IN_TURN[inner.option] > _WRITTEN_IN_TURN[outer.option]
        if is_taken or not (outer.is_folder and is_later):
            raise VisCtrlError(f"The outputs {outer.path} and {inner.path} overlap. Give each a place of its own.")


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, BaseModel):
        value = list(dict(value).values())
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)


def _capture_files(capture: Path) -> list[Path]:
    """A camera file may name photos anywhere. If it can't be read, the job itself says so before it writes."""
    from scenes.capture.formats import find_cameras, read_cameras

    with suppress(VisCtrlError):
        if cameras := find_cameras(capture):
            return [path for shot in read_cameras(cameras).shots for path in (shot.path, shot.valid) if path]
    return []
