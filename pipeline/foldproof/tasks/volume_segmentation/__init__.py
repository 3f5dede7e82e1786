"""The `volume-segmentation` task."""
