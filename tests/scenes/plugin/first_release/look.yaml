preset: paper
seed: 010
weigh_references: no
reference: capture/reference.png
visctrl: {passes: 2, alpha: 1}
patch:
  scale: 2
