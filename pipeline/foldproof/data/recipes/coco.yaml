summary: Your images with COCO's JSON boxes
like: voc-boxes
dataset:
  sources:
    - {name: own, images: "**", boxes: "**.json"}
