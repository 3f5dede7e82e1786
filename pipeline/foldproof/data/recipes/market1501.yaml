summary: Market-1501, with its official queries and gallery
tried: true
dataset:
  sources:
    - {name: train, split: train, images: "bounding_box_train/{class}_{camera}s*"}
    - {name: query, split: query, images: "query/{class}_{camera}s*"}
    - {name: gallery, split: gallery, images: "bounding_box_test/{class}_{camera}s*"}
  identities: {distractors: ["0000"], junk: ["-1"]}
  ignore: ["gt_bbox/*"]
  expect:
    samples: 36036
    classes: 1501
  about:
    title: Market-1501
    source: Liang Zheng's project page; give --from the folder Market-1501-v15.09.15
    citation: Zheng et al., Scalable Person Re-identification, ICCV 2015
    terms: For research only. It may not be passed on.
benchmark:
  task: re-identification
  split:
    version: v1
    protocol: identities
    seed: 0
    test: source
    validation: 0.1
  baseline:
    model: retrieval
    backbone: facebook/dinov2-small
    size: 224
  scoring: {}
