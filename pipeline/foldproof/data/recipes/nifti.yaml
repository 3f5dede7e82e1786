summary: Your NIfTI images/ and masks/, or a dataset in nnU-Net's layout, in five folds by patient
dataset:
  sources:
    - {name: own, input: volume, files: "images/*", masks: "masks/**"}
alternatives:
  - when: [dataset.json, "imagesTr/*", "imagesTs/*", "labelsTs/*"]
    dataset:
      sources:
        - {name: train, input: volume, files: "imagesTr/*", masks: "labelsTr/*", colour_table: dataset.json, split: train}
        - {name: test, input: volume, files: "imagesTs/*", masks: "labelsTs/*", colour_table: dataset.json, split: test}
  - when: [dataset.json, "imagesTr/*"]
    dataset:
      sources:
        - {name: own, input: volume, files: "imagesTr/*", masks: "labelsTr/*", colour_table: dataset.json}
      ignore: ["imagesTs/*"]
  - when: ["imagesTr/*"]
    dataset:
      sources:
        - {name: own, input: volume, files: "imagesTr/*", masks: "labelsTr/*"}
      ignore: ["imagesTs/*", "labelsTs/*"]
benchmark:
  task: volume-segmentation
  split:
    version: v1
    protocol: k-fold
    folds: 5
    seed: 0
    validation: 0.2
  baseline:
    model: none
  scoring: {}
