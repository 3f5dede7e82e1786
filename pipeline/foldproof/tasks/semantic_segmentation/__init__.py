"""The `semantic-segmentation` task."""
