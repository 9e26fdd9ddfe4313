# Every key of the first release, in the YAML 1.1 that it read.
preset: paper
at: 3
box: [1, 2, 30.5, 4_0]
point: [5, 6]
exclude: [[7, 8], [9, 10]]
mask: masks
subject: a horse
corrections:
  - {at: b.png, box: [0, 0, 4, 4], point: [[1, 1]], exclude: [2, 2], mask: fix.png}
invert: yes
grow: 0x10
feather: 2.5
reference: [a.jpg, b.jpg]
reference_mask: [a.png, b.png]
strength: .5
prompt: "a horse:\tbrown"
reference_prompt: >-
  a zebra
  in grass
edit_prompt: 'no'
edit_words: [striped]
keyframe: [[0, first.png], [12, later.png]]
start_from: theirs
subjects: subjects.yaml
editor: victoria
every_view: Off
model: some/model
sam: sam.pth
device: cuda:1
precision: bfloat16
seed: 1_000
weigh_references: NO
tracking: {model: a/b, detector: c/d, features: e/f, select_size: 512, size: 256}
key_views: {unseen: 2.0e-1, longest_gap: 8}
patch: {tokens: 400, scale: 2, shading: 0.5, keep_parts: off}
visctrl:
  <<: &both {steps: 9, guidance: 3}
  first_steps: ~
  passes: 2
  warm_passes: 2
  start_step: 2
  start_layer: 4
  guidance: 4
  alpha: 0.7
  correct_drift: on
victoria:
  <<: *both
  structure: 0.6
  linking: 0.25
  step_size: 10
  blend: False
  blend_from: 0.1
  threshold: 0.4
  parser: en_core_web_md
