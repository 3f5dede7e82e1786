summary: The Free Spoken Digit Dataset, leaving one speaker out
tried: true
dataset:
  sources:
    - {files: "**/{class}_{speaker}_*.wav", domain: "{speaker}", group: "{speaker}"}
  expect:
    samples: 3000
  about:
    title: Free Spoken Digit Dataset
    source: https://github.com/Jakobovski/free-spoken-digit-dataset
    citation: Jakobovski/free-spoken-digit-dataset, on Zenodo
    terms: CC BY-SA 4.0.
benchmark:
  task: classification
  split:
    version: v1
    protocol: leave-domains-out
    seed: 0
    validation: domain # a speaker is never divided, so a whole one validates
  baseline:
    model: spectral
  scoring: {}
