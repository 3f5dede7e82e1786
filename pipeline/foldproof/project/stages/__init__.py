"""One file for each stage of dvc.yaml: read, call, write."""

DATASET_STAGES = ("convert", "manifest")
STAGES = (*DATASET_STAGES, "split", "check", "cache", "train", "evaluate")
