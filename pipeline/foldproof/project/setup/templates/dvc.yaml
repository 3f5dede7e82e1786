# raw -> labels -> manifest -> frozen split -> leak check -> fold caches -> weights -> metrics
# Datasets and benchmarks are listed in params.yaml; this file needs no editing.
# Without `persist`, DVC would delete whatever lies at an output's path, your own files included.
stages:
  # Links the raw data into the folder of `dvc exp run --temp` or `--queue`.
  locate:
    foreach: ${datasets}
    do:
      cmd: foldproof stage locate ${key}
      outs:
        - data/masks/.${key}.located: {cache: false, persist: true}

  convert:
    foreach: ${datasets}
    do:
      cmd: foldproof stage convert ${key}
      params:
        - foldproof
        - datasets.${key}
      deps:
        - data/raw/${key}
        - data/curated/${key}
        - data/masks/.${key}.located
      outs:
        - data/masks/${key}: {persist: true}

  manifest:
    foreach: ${datasets}
    do:
      cmd: foldproof stage manifest ${key}
      params:
        - foldproof
        - datasets.${key}
      deps:
        - data/raw/${key}
        - data/curated/${key}
        - data/masks/${key}
      outs:
        - data/manifests/${key}: {cache: false, persist: true}

  split:
    foreach: ${benchmarks}
    do:
      cmd: foldproof stage split ${key}
      params:
        - foldproof
        - benchmarks.${key}.task
        - benchmarks.${key}.split
      deps:
        - data/manifests/${item.dataset}
        - data/curated/${item.dataset}
      outs:
        - data/splits/${key}: {cache: false, persist: true}

  check:
    foreach: ${benchmarks}
    do:
      cmd: foldproof stage check ${key}
      params:
        - foldproof
        - benchmarks.${key}.split
      deps:
        - data/manifests/${item.dataset}
        - data/splits/${key}
      outs:
        - metrics/${key}/findings.json: {cache: false, persist: true}

  cache:
    foreach: ${benchmarks}
    do:
      cmd: foldproof stage cache ${key}
      params:
        - foldproof
        - benchmarks.${key}.task
        - benchmarks.${key}.baseline
      deps:
        - data/manifests/${item.dataset}
        - metrics/${key}/findings.json
      outs:
        - data/caches/${key}: {persist: true}

  train:
    foreach: ${benchmarks}
    do:
      cmd: foldproof stage train ${key}
      params:
        - foldproof
        - benchmarks.${key}.task
        - benchmarks.${key}.baseline
      deps:
        - data/caches/${key}
      outs:
        - data/models/${key}: {persist: true}

  evaluate:
    foreach: ${benchmarks}
    do:
      cmd: foldproof stage evaluate ${key}
      params:
        - foldproof
        - benchmarks.${key}
      deps:
        - data/manifests/${item.dataset}
        - metrics/${key}/findings.json
        - data/caches/${key}
        - data/models/${key}
      outs:
        - metrics/${key}/scores.csv: {cache: false, persist: true}
        - metrics/${key}/tables: {cache: false, persist: true}
        - metrics/${key}/provenance.json: {cache: false, persist: true}
        - metrics/${key}/report.html: {persist: true}
      metrics:
        - metrics/${key}.json: {cache: false, persist: true}
      plots:
        - metrics/${key}/plots: {cache: false, persist: true, template: confusion, x: predicted, y: actual}
