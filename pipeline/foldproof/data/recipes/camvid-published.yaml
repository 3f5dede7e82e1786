summary: CamVid's standard 367/101/233 frames, which share videos
like: camvid
benchmark:
  split:
    version: v1
    protocol: lists
    lists: {train: train.txt, val: val.txt, test: test.txt}
    allow: [group-across-parts]
curated:
  train.txt: {from: [train.txt]}
  val.txt: {from: [val.txt]}
  test.txt: {from: [test.txt]}
