"""Readers of the files that people write: tables, lists, and the ids in them."""
