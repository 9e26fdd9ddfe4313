"""A miniature Stable Diffusion, trained on drawn shapes, on which the diffusion editors' behaviour is tested."""

from pathlib import Path

MODEL = Path(__file__).parent / "weights"
"""A diffusers folder, for `--model`."""
