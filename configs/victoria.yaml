# VICTORIA on Stable Diffusion 1.5, for edits described in words.
editor: victoria
