"""One job's context: its settings, its files, its stored work, and what it reports."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from editors.base import Look, Mask, Matte, Picture
from editors.networks import hardware
from editors.networks.clock import network_seconds
from editors.networks.models import SHARED, Models
from multiview.pictures.passes import PassSink
from multiview.pictures.views import PictureFile, Views
from multiview.running.store import Store
from multiview.settings import Settings
from multiview.settings.in_memory import Place

if TYPE_CHECKING:
    from editors.networks.devices import Compute

Spread = Callable[[Sequence[Callable[[], int]]], Iterable[int]]
"""Calls picklable tasks elsewhere, and gives their results in any order."""


class Files(Protocol):
    """Opens the files that settings name; the pipeline itself knows no format."""

    def picture(self, path: PictureFile, like: Views | None = None) -> tuple[Picture, Mask | None]:
        """An upright sRGB picture, and where it is opaque if parts of it are not. It may be a version of a view."""

    def cut_out(self, path: PictureFile, like: Views | None = None) -> tuple[Picture, Matte]:
        """`picture`, with its alpha as it is."""

    def mask(self, path: PictureFile) -> Mask: ...

    def coverage(self, path: PictureFile) -> np.ndarray | None:
        """A soft mask's own levels, from 0 to 255."""

    def has_one_per_view(self, path: Place) -> bool:
        """Whether this is a folder, a pattern or a clip, and not a single picture."""

    def matching(self, folder: Place, views: Views) -> Sequence[PictureFile]:
        """Its picture for each view: by name, or else in natural order."""


class Progress:
    """Hears how a job is going. Raising from a method cancels the job; finished stages stay stored."""

    def advance(self, stage: str, done: int, total: int) -> None:
        pass

    def say(self, message: str) -> None:
        pass


@dataclass
class Run:
    settings: Settings
    files: Files
    progress: Progress = field(default_factory=Progress)
    store: Store = field(default_factory=Store)
    spread: Spread | None = None
    """Workers for independent shots and views. They hand their results over through the store."""
    models: Models = SHARED
    passes: PassSink | None = None
    """Where each subject's passes go, if they are wanted."""
    record_figures: bool = False
    figures: dict[str, Picture] = field(default_factory=dict)
    """What the editors showed of their workings on the first view they edited, if `record_figures` is set."""
    looks: list[tuple[Look, bool]] = field(default_factory=list)
    """Each subject's, as it was decided, and whether it was laid as paint."""
    key_views: set[int] = field(default_factory=set)
    unet_evaluations: int = 0
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _stages: list[str] = field(default_factory=list)
    _network_seconds_before: float = field(default_factory=network_seconds)

    @cached_property
    def compute(self) -> "Compute":
        from editors.networks.devices import choose_compute

        return choose_compute(self.settings.device, self.settings.precision, self.progress.say)

    @cached_property
    def compute_key(self) -> tuple[str, str]:
        """The kind of device and the precision that `compute` has, for the keys of stored work.

        Where only a CPU can be meant it imports no torch, so that a job whose work is all stored stays quick.
        """
        device = self.settings.device
        if "torch" not in sys.modules and (device == "cpu" or not (device or hardware.may_have_gpu())):
            return "cpu", self.settings.precision or hardware.best_cpu_precision()
        return self.compute.device.type, self.compute.precision

    @property
    def listener(self) -> Progress | None:
        """Who hears of a download. If nobody would, gigabytes must not come in silence, so the hub shows its bars."""
        return None if type(self.progress) is Progress else self.progress

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count the time inside toward one stage, and not toward a stage around it."""
        self._stages.append(name)
        began = time.perf_counter()
        try:
            yield
        finally:
            spent = time.perf_counter() - began
            self.seconds[self._stages.pop()] += spent
            if self._stages:
                self.seconds[self._stages[-1]] -= spent

    def counting[T](self, stage: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
        """The items, reporting progress as each is finished with."""
        if total is None:
            assert isinstance(items, Sized)
            total = len(items)
        self.progress.advance(stage, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.progress.advance(stage, done, total)

    def report(self, views: int) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "seconds": {stage: round(spent, 3) for stage, spent in self.seconds.items()},
            "network_seconds": round(network_seconds() - self._network_seconds_before, 3),
            "views": views,
            "transfer": [look.transfer if is_laid else None for look, is_laid in self.looks],
            "key_views": sorted(self.key_views),
            "unet_evaluations": self.unet_evaluations,
        }
