"""Scoring a baseline's or a user's predictions on a benchmark, and storing the result."""
