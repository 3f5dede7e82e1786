"""What a dataset holds: labels, scanned files, and the tables that record them."""
