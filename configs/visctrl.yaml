# VisCtrl on Stable Diffusion 1.5. Key views are edited and carried to the rest. Wants a GPU.
editor: visctrl
visctrl:
  steps: 5
  passes: 3 # on the first key view
  warm_passes: 1 # on each key view that goes on from another
  start_step: 1 # S and L: lower values take more from the reference, in the end its shape too
  start_layer: 1
  guidance: 1 # above 1 it acts only when there are prompts, and doubles the cost
  correct_drift: true
