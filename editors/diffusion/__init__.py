"""The editors that run on Stable Diffusion, and the backbone, DDIM and attention control that they share."""
