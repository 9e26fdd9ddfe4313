# VICTORIA on Stable Diffusion 1.5, for edits described in words.
editor: victoria
victoria:
  steps: 50
  guidance: 7.5
  linking: 0.5 # the share of the steps that begin with a gradient step on the losses
  step_size: 20
  blend: true
  blend_from: 0.2
  threshold: 0.3 # lower gives a larger mask
