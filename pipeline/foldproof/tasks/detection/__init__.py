"""The `detection` task."""
