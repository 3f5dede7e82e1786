dataset:
  sources:
    - {name: drawn, images: "images/{id}", masks: "masks/{id}"}
  classes: [background, spot]
  about:
    title: Spots in fifteen unnamed videos
    source: Drawn for foldproof, with a mask of another size and a mask without an image.
    terms: Free to use.
benchmark:
  task: segmentation
  split:
    version: v1
    protocol: k-fold
    folds: 3
    seed: 0
    validation: 0.2
  baseline:
    model: fine-tune
    backbone: tiny
    size: 32
    steps: 100
    batch_size: 8
    learning_rate: 0.005
  scoring:
    threshold: 0.5
