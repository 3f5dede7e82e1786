"""The `classification` task."""
