dataset:
  sources:
    - {layout: files, images: "{domain}/{class}/*"}
  about:
    title: Shapes in four styles
    source: Drawn for foldproof, with a copy across domains, a second spelling and a broken file.
    terms: Free to use.
benchmark:
  task: classification
  split:
    version: v1  # frozen once drawn: set v2, or draft, when you change the lines below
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
