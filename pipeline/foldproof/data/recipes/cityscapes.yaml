summary: Cityscapes in 19 classes, tested on its three validation cities
tried: false
dataset:
  sources:
    - name: train
      split: train
      images: "**/leftImg8bit/train/{city}/{city}_{drive}_{frame}_leftImg8bit"
      masks: "**/gtFine/train/{city}/{city}_{drive}_{frame}_gtFine_labelIds"
      id: "{city}_{drive}_{frame}"
      domain: "{city}"
      group: "{city}_{drive}"
      mask_values: &label-ids {0: ignore, 1: ignore, 2: ignore, 3: ignore, 4: ignore, 5: ignore, 6: ignore, 7: road, 8: sidewalk, 9: ignore, 10: ignore, 11: building, 12: wall, 13: fence, 14: ignore, 15: ignore, 16: ignore, 17: pole, 18: ignore, 19: traffic light, 20: traffic sign, 21: vegetation, 22: terrain, 23: sky, 24: person, 25: rider, 26: car, 27: truck, 28: bus, 29: ignore, 30: ignore, 31: train, 32: motorcycle, 33: bicycle}
    - name: val
      split: test # the labels of its own test part are not public
      images: "**/leftImg8bit/val/{city}/{city}_{drive}_{frame}_leftImg8bit"
      masks: "**/gtFine/val/{city}/{city}_{drive}_{frame}_gtFine_labelIds"
      id: "{city}_{drive}_{frame}"
      domain: "{city}"
      group: "{city}_{drive}"
      mask_values: *label-ids
  ignore: ["**/gtFine/**", "**/leftImg8bit/test/**"]
  classes: [road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain, sky, person, rider, car, truck, bus, train, motorcycle, bicycle]
  expect:
    samples: 3475
  about:
    title: Cityscapes, with fine annotations
    source: https://www.cityscapes-dataset.com; give --from leftImg8bit_trainvaltest.zip and gtFine_trainvaltest.zip
    citation: Cordts et al., The Cityscapes Dataset for Semantic Urban Scene Understanding, CVPR 2016
    terms: For non-commercial use, after registering. It may not be passed on.
benchmark:
  task: semantic-segmentation
  split:
    version: v1
    protocol: holdout
    seed: 0
    test: source
    validation: 0.1
  baseline:
    model: decoder
    backbone: facebook/dinov2-small
    size: 448
  scoring: {}
