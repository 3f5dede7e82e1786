summary: Your images with COCO's polygons or run lengths, as class masks
dataset:
  sources:
    - {name: own, images: "**", masks: "**.json"}
benchmark:
  task: semantic-segmentation
  split:
    version: v1
    protocol: holdout
    seed: 0
    test: 0.2
    validation: 0.2
  baseline:
    model: decoder
    backbone: facebook/dinov2-small
    size: 448
  scoring: {}
