summary: MMOTU ovarian ultrasound (OTU_2d), with its val.txt as the test part
tried: false
dataset:
  sources:
    - name: otu-2d
      images: "images/{id}"
      masks: "annotations/{id}_binary_binary"
      lists: {train: train.txt, test: val.txt}
  ignore: ["annotations/*"]
  classes: [background, tumour]
  expect:
    samples: 1469
  about:
    title: MMOTU, OTU_2d
    source: https://github.com/cv516Buaa/MMOTU_DS2Net; give --from the folder OTU_2d
    citation: A Multi-Modality Ovarian Tumor Ultrasound Image Dataset for Unsupervised Cross-Domain Semantic Segmentation
    terms: See its repository. It gives no patient ids, so one patient may lie on both sides.
benchmark:
  task: segmentation
  split:
    version: v1
    protocol: holdout
    seed: 0
    test: source
    validation: 0.2
  baseline:
    model: decoder
    backbone: facebook/dinov2-small
    size: 336
  scoring:
    threshold: 0.5
