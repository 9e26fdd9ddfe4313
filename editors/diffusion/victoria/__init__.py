"""VICTORIA (Liu et al., 2024): edits described in words."""

from editors.diffusion.victoria.editor import VictoriaEditor

__all__ = ["VictoriaEditor"]
