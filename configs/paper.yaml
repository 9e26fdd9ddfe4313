# VisCtrl as published: Algorithm 1, on every view by itself.
editor: visctrl
every_view: true
visctrl:
  steps: 5
  first_steps: 10 # as in the released code
  passes: 5
  start_step: 1 # the paper gives no S and L; these are its released code's
  start_layer: 1
  adain: false
  contrast: 1
  guidance: 6
  correct_drift: false
