# A dataset says what the files are; a benchmark says how they are tested.
# `foldproof add` writes both. Every stage runs again when this version is changed.
foldproof: "0"
datasets: {}
benchmarks: {}
