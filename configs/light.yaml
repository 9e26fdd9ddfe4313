# The patch editor on DINOv2. Key views are edited and carried to the rest. Needs no diffusion weights and no GPU.
editor: patch
