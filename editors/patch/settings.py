"""The patch editor's settings."""

from pydantic import Field

from editors.settings import Schema


class PatchSettings(Schema):
    """The patch editor."""

    tokens: int = Field(default=900, ge=64, le=4096)
    """The most DINOv2 tokens that describe a subject's parts."""
    scale: float = Field(default=1.0, ge=0.1, le=10)
    """The size of the reference's pattern or tile, as a multiple of the size at which it fits the subject."""
    shading: float = Field(default=1.0, ge=0, le=2)
    """How much of the scene's shading and gloss shows on the new paint."""
    keep_parts: bool = True
    """Paint only the subject's main material, and keep its glass, tyres, lamps, eyes, teeth and the like."""
