"""Outputs that appear whole or not at all, and never in place of an input or of a file that the user made."""

from scenes.media.outputs.atomic import atomic_files, atomic_output
from scenes.media.outputs.checks import check_output

__all__ = ["atomic_files", "atomic_output", "check_output"]
