# VisCtrl on Stable Diffusion 1.5. Key views are edited and carried to the rest. Wants a GPU.
editor: visctrl
