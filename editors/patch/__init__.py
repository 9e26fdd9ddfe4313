"""The patch editor: the source asks and the reference answers, without a diffusion model."""
