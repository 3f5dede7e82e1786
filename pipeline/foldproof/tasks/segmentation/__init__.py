"""The `segmentation` task."""
