"""The one definition of each metric, and the bootstrap that gives scores their intervals."""
