# VisCtrl on Stable Diffusion 1.5. Key views are edited and carried to the rest. Wants a GPU.
editor: visctrl
visctrl:
  steps: 10
  passes: 3 # on the first key view
  warm_passes: 1 # on each key view that goes on from another
  # S and L: lower values take more from the reference, in the end its shape too.
  start_step: null # a fifth of the way: the third of ten steps
  start_layer: null # the decoder's two finest resolutions; 1 with --grow
  adain: true
  contrast: 1 # above 1 it sharpens the attention to the reference
  guidance: 1 # above 1 it acts only when there are prompts, and doubles the cost
  correct_drift: true
