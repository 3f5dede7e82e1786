"""Metrics: rows from prediction and truth, then aggregates of rows."""
