"""Reading stored results, to compare them or to trace them back to the raw files.

`foldproof compare` loads results (stored.py), lists what differs between them (differences.py),
measures the change in score (compare.py) and prints it (tables.py). trace.py is `foldproof trace`.
"""
