"""The stages of dvc.yaml. Each has a file with a `run(project, name)`, which reads and writes.

guard.py is no stage: `foldproof stage` runs every stage inside it.
"""

# These read a dataset. They and `locate` take its name, and the others that of a benchmark.
DATASET_STAGES = ("convert", "manifest")
STAGES = ("locate", *DATASET_STAGES, "split", "check", "cache", "train", "evaluate")
