summary: Your NIfTI images/ and masks/, in five folds by patient
dataset:
  sources:
    - {name: own, input: volume, files: "images/*", masks: "masks/**"}
benchmark:
  task: volume-segmentation
  split:
    version: v1
    protocol: k-fold
    folds: 5
    seed: 0
    validation: 0.2
  baseline:
    model: none
  scoring: {}
