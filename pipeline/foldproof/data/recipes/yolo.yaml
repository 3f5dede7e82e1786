summary: Your images with YOLO's text boxes
like: voc-boxes
dataset:
  sources:
    - {name: own, images: "**", boxes: "**.txt"}
