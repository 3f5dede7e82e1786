"""Splits: their data model and file, the protocols that draw them, and the checks for leaks."""
