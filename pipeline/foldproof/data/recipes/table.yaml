summary: Your table of texts, values or paths, with their labels, in five folds
dataset:
  sources:
    - {layout: table}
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
