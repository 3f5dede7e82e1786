summary: PACS, leaving one domain out
tried: true
dataset:
  sources:
    - {layout: files, images: "{domain}/{class}/*"}
  classes: [dog, elephant, giraffe, guitar, horse, house, person]
  expect:
    samples: 9991
    domains: {art_painting: 2048, cartoon: 2344, photo: 1670, sketch: 3929}
  about:
    title: PACS
    source: http://www.eecs.qmul.ac.uk/~dl307/project_iccv2017, or DomainBed's download script
    citation: Li et al., Deeper, Broader and Artier Domain Generalization, ICCV 2017
    terms: No licence comes with it; treat it as for research only.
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
