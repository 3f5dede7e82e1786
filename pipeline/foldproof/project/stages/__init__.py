"""The stages of dvc.yaml. Each has a file with a `run(project, name)`, which reads and writes.

guard.py is no stage: `foldproof stage` runs every stage inside it.
"""

# These take the name of a dataset, and the others that of a benchmark.
DATASET_STAGES = ("convert", "manifest")
STAGES = (*DATASET_STAGES, "split", "check", "cache", "train", "evaluate")
