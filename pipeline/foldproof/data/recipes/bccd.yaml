summary: BCCD's blood cells, with its own test part
like: voc-boxes
tried: true
dataset:
  sources:
    - name: bccd
      images: "JPEGImages/{id}"
      boxes: "Annotations/{id}.xml"
      lists: {train: ImageSets/Main/train.txt, val: ImageSets/Main/val.txt, test: ImageSets/Main/test.txt}
  classes: [RBC, WBC, Platelets]
  expect:
    samples: 364
  about:
    title: BCCD
    source: https://github.com/Shenggan/BCCD_Dataset; give --from the folder BCCD
    terms: MIT licence.
benchmark:
  split:
    test: source
    validation: source
