summary: Your images/ and binary masks/, in five folds by patient or video
dataset:
  sources:
    - {name: own, images: "images/*", masks: "masks/**"}
  classes: [background, foreground]
benchmark:
  task: segmentation
  split:
    version: v1
    protocol: k-fold
    folds: 5
    seed: 0
    validation: 0.2
  baseline:
    model: decoder
    backbone: facebook/dinov2-small
    size: 336
  scoring:
    threshold: 0.5
