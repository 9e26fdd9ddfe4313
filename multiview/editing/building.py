"""From an editor's spec to an editor that keeps the whole contract."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from editors import registry
from editors.base import Editor, EditRequest, EditResult, Look, Picture
from editors.errors import VisCtrlError
from editors.spec import EditorSetup, EditorSpec
from multiview import models
from multiview.running.run import Run

if TYPE_CHECKING:
    import torch

    from editors.diffusion.backbone import Backbone
    from editors.instruction.model import Instructed
    from editors.networks.dino import Dino


def build_editor(spec: EditorSpec, look: Look, run: Run) -> Editor:
    setup = EditorSetup(look, run.settings.of_editor(spec), _Networks(run), run.record_figures)
    with run.stage("load"), _blaming(spec):
        built = spec.build(setup)
    if callable(built):
        return _FunctionEditor(spec, built)
    if registry.origin(spec.name):
        raise VisCtrlError(f"The editor '{spec.name}' built {built!r}. Its build must return a function of a request.")
    return built


@dataclass(frozen=True)
class _Networks:
    run: Run

    def device(self) -> "torch.device":
        return self.run.compute.device

    def dino(self) -> "Dino":
        return models.dino(self.run)

    def backbone(self) -> "Backbone":
        return models.backbone(self.run)

    def instructed(self) -> "Instructed":
        return models.instructed(self.run)


class _FunctionEditor:
    """Does all that an editor must, around a function that only returns a picture."""

    unet_evaluations = 0

    def __init__(self, spec: EditorSpec, function: Callable[[EditRequest], Picture]) -> None:
        self._spec, self._function = spec, function

    def seconds_per_view(self, warm: bool = False) -> float:
        return 0.0

    def edit(self, requests: Sequence[EditRequest]) -> list[EditResult]:
        return [EditResult(self._picture(request)) for request in requests]

    def _picture(self, request: EditRequest) -> Picture:
        with _blaming(self._spec):
            # It may well paint into the arrays that it is given.
            picture = np.asarray(self._function(deepcopy(request)))
        if picture.shape != request.source.shape or picture.dtype.kind != "f" or not np.isfinite(picture).all():
            raise VisCtrlError(
                f"The editor '{self._spec.name}' returned {picture.dtype} {picture.shape}. "
                f"It must return finite floats from 0 to 1, in the source's shape {request.source.shape}."
            )
        picture = np.clip(picture, 0, 1).astype(np.float32, order="C")
        if request.start is None or request.settled is None:
            return picture
        return np.where(request.settled[..., None], request.start, picture)


@contextmanager
def _blaming(spec: EditorSpec) -> Iterator[None]:
    """A fault in another package's editor is named as that, and not as one of this product."""
    try:
        yield
    except Exception as error:
        if isinstance(error, VisCtrlError | MemoryError) or not (origin := registry.origin(spec.name)):
            raise
        fault = f"{type(error).__name__}: {error}"
        raise VisCtrlError(
            f"The editor '{spec.name}' failed ({fault}). Tell the authors of {origin.module}."
        ) from error
