summary: PASCAL-5i few-shot segmentation (give --from VOC 2012 and SBD)
dataset:
  sources:
    - name: voc
      images: "**/JPEGImages/{id}.jpg"
      masks: "**/SegmentationClass/{id}.png"
      lists: {train: "**/Segmentation/train.txt", test: "**/Segmentation/val.txt"}
    # VOC keeps its own masks and its validation images; SBD adds only what VOC lacks.
    - {name: sbd, images: "**/img/{id}.jpg", masks: "**/cls/{id}.mat", split: train, fills_in: true}
  ignore: ["**/SegmentationObject/*"]
  classes: [background, aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike, person, pottedplant, sheep, sofa, train, tvmonitor]
  expect:
    samples: 12031
  about:
    title: PASCAL VOC 2012 and SBD
    source: VOCtrainval_11-May-2012.tar (MD5 6cd6e144f989b92b3379bac3b3de84fd) and SBD's benchmark.tgz (MD5 82b4d87ceb2ed10f6038a1cba92111cb)
    citation: Everingham et al., IJCV 2010; Hariharan et al., ICCV 2011; Shaban et al., BMVC 2017
    terms: Flickr photographs, under Flickr's terms and their owners' rights.
optional:
  sbd: Training will use VOC's own masks alone, which costs 3 to 5 points of mIoU. To include SBD, add the benchmark under another name, and give --from both.
benchmark:
  task: few-shot-segmentation
  split:
    version: v1
    protocol: class-folds
    seed: 0
    folds:
      fold0: [aeroplane, bicycle, bird, boat, bottle]
      fold1: [bus, car, cat, chair, cow]
      fold2: [diningtable, dog, horse, motorbike, person]
      fold3: [pottedplant, sheep, sofa, train, tvmonitor]
    test: source
    validation: 0.2
    novel_pixels: drop
    shots: [1, 5]
    episodes: 1000
    episode_seeds: 5
  baseline:
    model: decoder
    backbone: facebook/dinov2-small
    size: 448
  scoring:
    resolution: original
    void: ignore
    threshold: 0.5
