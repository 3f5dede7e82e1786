summary: Kvasir-SEG polyps, in five folds
dataset:
  sources:
    - {name: kvasir-seg, images: "images/*", masks: "masks/*"}
  classes: [background, polyp]
  expect:
    samples: 1000
  about:
    title: Kvasir-SEG
    source: https://datasets.simula.no/kvasir-seg/
    citation: Jha et al., Kvasir-SEG, MMM 2020
    terms: For research and education only; cite the paper.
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
