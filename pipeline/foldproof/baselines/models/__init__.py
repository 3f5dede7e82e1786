"""One file for each baseline model, and the parts that several share."""
