summary: Your <camera>/<identity>/ folders, with half of the people as the test
dataset:
  sources:
    - {images: "{camera}/{class}/*"}
  identities: {distractors: [], junk: ["-1"]}
benchmark:
  task: re-identification
  split:
    version: v1
    protocol: identities
    seed: 0
    test: 0.5
    validation: 0.1
  baseline:
    model: retrieval
    backbone: facebook/dinov2-small
    size: 224
  scoring: {}
