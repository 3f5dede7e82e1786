summary: Your images in <domain>/<class>/ folders, leaving one domain out
dataset:
  sources:
    - {layout: files, images: "{domain}/{class}/*"}
benchmark:
  task: classification
  split:
    version: v1
    protocol: leave-domains-out
    seed: 0
    validation: 0.2
  baseline:
    model: linear-probe
    backbone: facebook/dinov2-small
    size: 224
  scoring: {}
