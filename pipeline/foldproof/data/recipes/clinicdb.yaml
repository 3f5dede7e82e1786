summary: CVC-ClinicDB polyps, in five folds by video
dataset:
  sources:
    - {name: clinicdb, images: "Original/{id}", masks: "Ground Truth/{id}"}
  classes: [background, polyp]
  expect:
    samples: 612
  about:
    title: CVC-ClinicDB
    source: https://polyp.grand-challenge.org/CVCClinicDB/
    citation: Bernal et al., WM-DOVA maps for accurate polyp highlighting in colonoscopy, CMIG 2015
    terms: For research and education only.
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
curated:
  # The first and last frame of each video, as the dataset's README gives them.
  groups.csv:
    video-01: [1, 25]
    video-02: [26, 50]
    video-03: [51, 67]
    video-04: [68, 78]
    video-05: [79, 103]
    video-06: [104, 126]
    video-07: [127, 151]
    video-08: [152, 177]
    video-09: [178, 199]
    video-10: [200, 205]
    video-11: [206, 227]
    video-12: [228, 252]
    video-13: [253, 277]
    video-14: [278, 297]
    video-15: [298, 317]
    video-16: [318, 342]
    video-17: [343, 363]
    video-18: [364, 383]
    video-19: [384, 408]
    video-20: [409, 428]
    video-21: [429, 447]
    video-22: [448, 466]
    video-23: [467, 478]
    video-24: [479, 503]
    video-25: [504, 528]
    video-26: [529, 546]
    video-27: [547, 571]
    video-28: [572, 591]
    video-29: [592, 612]
