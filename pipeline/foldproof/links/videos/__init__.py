"""Find copies and pieces of videos, and stills that were taken from them."""
