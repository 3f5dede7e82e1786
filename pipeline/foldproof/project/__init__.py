"""A DVC project: its settings, stages and results, and the commands that work on them."""
