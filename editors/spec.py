"""What an editor says of itself. Imports nothing heavy, so that `--help` is quick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from editors.settings import Schema

if TYPE_CHECKING:
    import torch

    from editors.base import Editor, EditRequest, Look, Picture
    from editors.diffusion.backbone import Backbone
    from editors.instruction.model import Instructed
    from editors.networks.dino import Dino

Input = Literal["reference", "edit_prompt"]
Mending = Literal["worn", "all"] | None
"""What an editor redraws in place at a key view, of the paint that is carried to it."""


class Networks(Protocol):
    """The job's networks, each loaded when first asked for."""

    def device(self) -> "torch.device": ...

    def dino(self) -> "Dino": ...

    def backbone(self) -> "Backbone": ...

    def instructed(self) -> "Instructed": ...


@dataclass(frozen=True)
class EditorSetup:
    """What an editor is built from, once for each subject. Other packages may rely on `look`, `settings`, `device`."""

    look: "Look"
    settings: Any
    """An instance of the spec's `settings`."""
    networks: Networks
    record_figures: bool = False

    @property
    def device(self) -> "torch.device":
        return self.networks.device()


@dataclass(frozen=True)
class Traits:
    """Where the pipeline treats a built-in editor specially. No part of the promise to other packages."""

    diffuses: bool = False
    """It applies the strength itself, and can show its attention."""
    is_heavy: bool = False
    """Its model is loaded before other work, and it is slow enough to say how long it will take."""
    surroundings: float = 0.0
    """How much more than the subject its crop shows on each side, as a share of the subject's size."""
    paints: bool = False
    """It gives paint without light, laid as its look's `transfer` says, and each view then lights that."""
    finds_subject: bool = False
    """With no selection it is given the whole picture."""
    mends: Callable[["Look"], Mending] = lambda look: None


@dataclass(frozen=True, kw_only=True)
class EditorSpec:
    """An editor. Another package offers one as an entry point of the same name, in the group `visctrl.editors`."""

    name: str
    build: Callable[[EditorSetup], "Callable[[EditRequest], Picture] | Editor"]
    """Gives a function from a request to the edited picture. Heavy imports belong inside it."""
    settings: type[Schema] = Schema
    accepts: tuple[Input, ...] = ("reference",)
    """What may say how the subject should look. A job must give one of these, if there are any."""
    models: tuple[str, ...] = ()
    """The settings, its own or the job's, that name its models. Stored edits go stale when those files change."""
    traits: Traits = Traits()
