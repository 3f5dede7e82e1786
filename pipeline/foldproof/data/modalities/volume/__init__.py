"""Medical volumes."""
