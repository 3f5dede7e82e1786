dataset:
  sources:
    - name: drawn
      images: "JPEGImages/{id}"
      masks: "SegmentationClass/{id}"
      lists: {train: ImageSets/Segmentation/train.txt, test: ImageSets/Segmentation/val.txt}
  classes: [background, ruby, jade, cobalt, amber, orchid, lagoon]
  about:
    title: Six kinds of stone
    source: Drawn for foldproof, in VOC's layout.
    terms: Free to use.
benchmark:
  task: few-shot-segmentation
  split:
    version: v1
    protocol: class-folds
    folds: 2
    seed: 0
    test: source
    shots: [1, 5]
    episodes: 60
    episode_seeds: 2
    validation_episodes: 30
  baseline:
    model: decoder
    backbone: tiny
    size: 64
    episodes: 200
    steps: 120
  scoring:
    threshold: 0.5
