# A dataset says what the files are; a benchmark says how they are tested.
# `foldproof add` writes both. Every stage runs again when this version is changed.
foldproof: "0.3.0.dev0"
datasets:
  demo:
    sources:
      - {layout: files, images: "{domain}/{class}/*"}
    about:
      title: Shapes in four styles
      source: Drawn for foldproof, with a copy across domains, a second spelling and a broken file.
      terms: Free to use.
  demo-masks:
    sources:
      - {name: drawn, images: "images/{id}", masks: "masks/{id}"}
    classes: [background, spot]
    about:
      title: Spots in fifteen unnamed videos
      source: Drawn for foldproof, with a mask of another size and a mask without an image.
      terms: Free to use.
  demo-few-shot:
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
benchmarks:
  demo:
    dataset: demo
    task: classification
    split:
      version: v1 # frozen once drawn: set v2, or draft, when you change the lines below
      protocol: leave-domains-out
      seed: 0
      validation: 0.2
    baseline:
      model: fine-tune
      backbone: tiny
      size: 32
      normalization: fitted
      seeds: [0]
      steps: 300
      batch_size: 32
      learning_rate: 0.003
    scoring: {}
  demo-masks:
    dataset: demo-masks
    task: segmentation
    split:
      version: v1
      protocol: k-fold
      folds: 3
      seed: 0
      validation: 0.2
    baseline:
      model: fine-tune
      backbone: tiny
      size: 32
      steps: 100
      batch_size: 8
      learning_rate: 0.005
    scoring:
      threshold: 0.5
  demo-few-shot:
    dataset: demo-few-shot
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
