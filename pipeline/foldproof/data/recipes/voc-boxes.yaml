summary: Your images with VOC's XML boxes
dataset:
  sources:
    - {name: own, images: "**", boxes: "**.xml"}
benchmark:
  task: detection
  split:
    version: v1
    protocol: holdout
    seed: 0
    test: 0.2
    validation: 0.2
  baseline:
    model: none
  scoring: {}
