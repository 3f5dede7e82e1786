"""Score a baseline's or a user's predictions on a benchmark, and store the result."""
