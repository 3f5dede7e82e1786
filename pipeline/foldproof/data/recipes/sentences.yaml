summary: Review sentences from Amazon, IMDb and Yelp, leaving one site out
tried: true
dataset:
  sources:
    - layout: table
      table: "{domain}_labelled.txt"
      header: [text, class]
      class_map: {0: negative, 1: positive}
  classes: [negative, positive]
  expect:
    samples: 3000
  about:
    title: Sentiment Labelled Sentences
    source: The UCI Machine Learning Repository
    citation: Kotzias et al., From Group to Individual Labels using Deep Features, KDD 2015
    terms: CC BY 4.0.
benchmark:
  task: classification
  split:
    version: v1
    protocol: leave-domains-out
    seed: 0
    validation: 0.2
  baseline:
    model: tfidf
  scoring: {}
