"""Looking back at stored results: comparing them, and tracing them to raw bytes."""
