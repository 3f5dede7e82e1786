summary: Your images in <class>/ folders, in five folds
dataset:
  sources:
    - {layout: files, images: "{class}/*"}
benchmark:
  task: classification
  split:
    version: v1
    protocol: k-fold
    seed: 0
    validation: 0.2
  baseline:
    model: linear-probe
    backbone: facebook/dinov2-small
    size: 224
  scoring: {}
