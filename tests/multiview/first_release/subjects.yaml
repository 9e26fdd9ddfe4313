# Every key of the first release, in the YAML 1.1 that it read.
looks:
  - &zebra {reference: zebra.jpg, reference_mask: zebra.png, strength: 0.8, invert: no}
  - &soft {feather: 4, strength: 0.3}
subjects:
  - <<: *zebra
    at: 2
    box: [1, 2, 3, 4]
    point: [[5, 6], [7, 8]]
    exclude: [9, 10]
    mask: horse.png
    subject: a horse
    corrections: [{at: 7, point: [1, 2]}, {at: "9", mask: nine.png}]
    invert: Yes
    grow: 3
    feather: 0
    prompt: a horse
    reference_prompt: a zebra
    edit_prompt: a red horse
    edit_words: [red]
    keyframe: [[4, four.png], [6, six.png]]
    start_from: theirs
  - <<: [*zebra, *soft]
    point: [1, 1]
  - <<: *soft
    at: IMG_2.jpg
    point: [2, 2]
