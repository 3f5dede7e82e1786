summary: Trained on CVC-ClinicDB by video, and tested on Kvasir-SEG too (give --from both)
like: clinicdb
dataset:
  sources:
    - {name: clinicdb, domain: clinicdb, images: "*/Original/{id}", masks: "*/Ground Truth/{id}"}
    - {name: kvasir-seg, domain: kvasir-seg, images: "*/images/*", masks: "*/masks/*"}
  expect:
    samples: 1612
    domains: {clinicdb: 612, kvasir-seg: 1000}
  about:
    title: CVC-ClinicDB and Kvasir-SEG
    source: https://polyp.grand-challenge.org/CVCClinicDB/ and https://datasets.simula.no/kvasir-seg/
    citation: Bernal et al., CMIG 2015; Jha et al., MMM 2020
    terms: For research and education only; cite both papers.
benchmark:
  task: segmentation
  split:
    version: v1
    protocol: holdout
    seed: 0
    test: 0.2
    validation: 0.2
    external: [kvasir-seg]
