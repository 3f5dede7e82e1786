summary: Your images/ and masks/ of many classes (give `classes`, or a `colour_table`)
like: coco-masks
dataset:
  sources:
    - {name: own, images: "images/*", masks: "masks/**"}
