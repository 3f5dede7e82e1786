"""The `re-identification` task."""
