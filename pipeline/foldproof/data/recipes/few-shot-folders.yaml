summary: Your images in <class>/ folders, in 5-way episodes of unseen classes
like: class-folders
benchmark:
  task: few-shot-classification
  split:
    version: v1
    protocol: class-folds
    seed: 0
    folds: 4
    ways: 5
    shots: [1, 5]
  baseline:
    model: prototype
    backbone: facebook/dinov2-small
    size: 224
