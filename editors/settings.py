"""The editors' settings. Imports nothing heavy, so that `--help` is quick."""

from pydantic import BaseModel, ConfigDict, Field


class Schema(BaseModel):
    """Base of all settings: immutable, documented by attribute docstrings, and strict about names."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class VisCtrlSettings(Schema):
    """The VisCtrl editor."""

    steps: int = Field(5, ge=1, le=200)
    """DDIM steps in a pass."""


class VictoriaSettings(Schema):
    """The VICTORIA editor."""

    steps: int = Field(50, ge=1, le=200)
    """DDIM steps."""
