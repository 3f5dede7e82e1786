"""Readers for the files that people write or export: tables, lists, COCO's JSON and the like."""
