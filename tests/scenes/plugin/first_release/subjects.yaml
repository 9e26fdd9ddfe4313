- at: 00010
  point: [13, 7]
  corrections: [{at: 001.png, box: [1, 2, 30, 31]}]
- mask: capture/masks
  reference: capture/images/001.png
  invert: yes
  keyframe: [[2, capture/images/002.png]]
