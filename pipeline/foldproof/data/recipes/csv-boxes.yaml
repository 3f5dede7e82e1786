summary: Your images with a CSV of boxes (give its `convention`)
like: voc-boxes
dataset:
  sources:
    - {name: own, images: "**", boxes: "**.csv"}
