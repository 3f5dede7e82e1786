"""Two-dimensional images."""
