summary: VLCS as DomainBed or Dassl downloads it, leaving one domain out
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
alternatives:
  # Dassl divides each domain. Its folder `full` repeats `train` and `crossval`.
  - when: ["*/train/*/*", "*/*val*/*/*", "*/test/*/*"]
    dataset:
      sources:
        - name: train
          images: "{domain}/train/{class}/*"
          split: train
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
        - name: crossval
          images: "{domain}/*val*/{class}/*"
          split: val
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
        - name: test
          images: "{domain}/test/{class}/*"
          split: test
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
      ignore: ["*/full/**"]
      expect: {samples: 10729}
  - when: ["*/full/*/*", "*/test/*/*"]
    dataset:
      sources:
        - name: full
          images: "{domain}/full/{class}/*"
          split: train
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
        - name: test
          images: "{domain}/test/{class}/*"
          split: test
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
      ignore: ["*/train/**", "*/crossval/**"]
      expect: {samples: 10729}
  - when: ["*/0/*"]
    dataset:
      sources:
        - images: "{domain}/{class}/*"
          class_map: {"0": bird, "1": car, "2": chair, "3": dog, "4": person}
      expect: {samples: 10729}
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
