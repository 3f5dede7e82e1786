summary: PH2 skin lesions, in five folds
dataset:
  sources:
    - name: ph2
      images: "**/{id}_Dermoscopic_Image/{id}.bmp"
      masks: "**/{id}_lesion/{id}_lesion.bmp"
  ignore: ["**/*_roi/*", "**/*_lesion/*"]
  classes: [background, lesion]
  expect:
    samples: 200
  about:
    title: PH2
    source: https://www.fc.up.pt/addi/ph2%20database.html
    citation: Mendonça et al., EMBC 2013
    terms: For research and education only; it may not be redistributed.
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
