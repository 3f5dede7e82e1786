summary: VLCS as DomainBed downloads it, leaving one domain out
tried: false
dataset:
  sources:
    - {layout: files, images: "{domain}/{class}/*"}
  classes: [bird, car, chair, dog, person]
  expect:
    samples: 10729
    domains: {Caltech101: 1415, LabelMe: 2656, SUN09: 3282, VOC2007: 3376}
  about:
    title: VLCS
    source: DomainBed's download script (facebookresearch/DomainBed on GitHub)
    citation: Fang et al., Unbiased Metric Learning, ICCV 2013
    terms: The images keep the terms of Caltech101, LabelMe, SUN09 and VOC2007.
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
