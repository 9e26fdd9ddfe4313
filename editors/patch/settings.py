"""The patch editor's settings."""

from pydantic import Field

from editors.settings import Schema


class PatchSettings(Schema):
    """The patch editor."""

    tokens: int = Field(default=900, ge=64, le=4096)
    """The most DINOv2 tokens that describe a subject's parts."""
    scale: float = Field(default=1.0, ge=0.1, le=10)
    """The size of the reference's pattern, as a multiple of the size at which its parts fit the subject's."""
    shading: float = Field(default=1.0, ge=0, le=2)
    """How much of the scene's light and shade falls on the new coat."""
    keep_parts: bool = True
    """Keep the subject's own eyes, a person's face, and a vehicle's wheels, windows and lamps."""
