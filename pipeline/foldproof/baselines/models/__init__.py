"""One file for each baseline model, which names its class `BASELINE`, and their shared parts."""
