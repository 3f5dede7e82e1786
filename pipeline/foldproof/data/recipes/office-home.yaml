summary: Office-Home, leaving one domain out
tried: false
dataset:
  sources:
    - {layout: files, images: "{domain}/{class}/*"}
  expect:
    samples: 15588
    classes: 65
    domains: {Art: 2427, Clipart: 4365, Product: 4439, Real World: 4357}
  about:
    title: Office-Home
    source: http://hemanthdv.org/OfficeHome-Dataset/, or DomainBed's download script
    citation: Venkateswara et al., Deep Hashing Network for Unsupervised Domain Adaptation, CVPR 2017
    terms: Treat it as for research only, and read the notice at its source.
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
