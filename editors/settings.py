"""The editors' settings. Imports nothing heavy, so that `--help` is quick."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from editors.errors import VisCtrlError

Offload = Literal["auto", "none", "networks", "layers"]

_UNINJECTED_SHARE = 0.2
"""Of the steps, as in VisCtrl's released code: two of ten, or one of five."""


class Schema(BaseModel):
    """Base of all settings: immutable, documented by attribute docstrings, and strict about names."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class VisCtrlSettings(Schema):
    """The VisCtrl editor."""

    steps: int = Field(default=10, ge=2, le=200)
    """DDIM steps in a pass (the paper's T)."""
    first_steps: int | None = Field(default=None, ge=2, le=200)
    """DDIM steps in the first pass, if it should have more."""
    passes: int = Field(default=3, ge=1, le=50)
    """How often a view is inverted and denoised (N)."""
    warm_passes: int = Field(default=1, ge=1, le=50)
    """Passes for a key view that goes on from another's edit."""
    start_step: int | None = Field(default=None, ge=0)
    """The first step that takes the reference's keys and values, from 0, the noisiest (S); by default a fifth in."""
    start_layer: int | None = Field(default=None, ge=0)
    """The first self-attention layer that takes them (L); by default 10 in Stable Diffusion, or 1 with grow."""
    adain: bool = True
    """After each such step, give the subject's latent the mean and spread of the reference's."""
    contrast: float = Field(default=1.0, ge=1, le=4)
    """How much the attention to the reference is sharpened: 1 is not at all, and Cross-Image Attention takes 1.67."""
    guidance: float = Field(default=1.0, ge=0, le=30)
    """Classifier-free guidance. It acts only when there are prompts, and then doubles the cost."""
    alpha: float | None = Field(default=None, gt=0, le=1)
    """The share of a pass's starting noise that is new; by default 1 for one reference and 0.5 for several."""
    correct_drift: bool = True
    """Cancel the error of inversion, and skip the steps that then change nothing. Off is the published method."""

    @model_validator(mode="after")
    def _some_step_is_left(self) -> Self:
        # The last step removes almost no noise, so injecting there alone would return the source.
        if self.start_step is not None and self.start_step > self.steps - 2:
            raise VisCtrlError(
                f"Start step {self.start_step} of {self.steps} steps leaves nothing to edit. "
                f"Lower --visctrl.start-step to {self.steps - 2} or less, or raise --visctrl.steps."
            )
        return self

    def start_step_of(self, steps: int) -> int:
        """S for a pass of this many steps: the same share of the way."""
        share = _UNINJECTED_SHARE if self.start_step is None else self.start_step / self.steps
        return min(steps - 2, round(share * steps))


class VictoriaSettings(Schema):
    """The VICTORIA editor."""

    steps: int = Field(default=50, ge=2, le=200)
    """DDIM steps."""
    guidance: float = Field(default=7.5, ge=0, le=30)
    """Classifier-free guidance."""
    structure: float | None = Field(default=None, ge=0, le=1)
    """The share of the steps that keep the source's self-attention; by default 0.8, or 0.4 for a generated source."""
    linking: float = Field(default=0.5, ge=0, le=1)
    """The share of the steps in which the losses tie each edit word to its object."""
    step_size: float = Field(default=20.0, ge=0)
    """The size of a gradient step on those losses, for a latent of 64x64; other sizes scale it."""
    blend: bool = True
    """Keep the source outside the mask."""
    blend_from: float = Field(default=0.2, ge=0, le=1)
    """The share of the steps before blending begins."""
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """The share of its peak attention above which a word is in the mask."""
    parser: str = "en_core_web_sm"
    """The spaCy pipeline that parses the edit prompt: an installed one's name, or a folder."""


class KleinSettings(Schema):
    """The instruction editor."""

    steps: int | None = Field(default=None, ge=1, le=200)
    """Denoising steps; by default 4 for a distilled model such as klein, and otherwise the pipeline's own."""
    guidance: float | None = Field(default=None, ge=1, le=30)
    """Guidance, for a model that is not distilled; by default the pipeline's own."""
    size: int = Field(default=1024, ge=64, le=1024, multiple_of=32)
    """The model sees each picture at the area of a square of this side."""
    offload: Offload = "auto"
    """What waits in main memory until the GPU needs it: none, whole networks, or layers. auto takes what fits."""
