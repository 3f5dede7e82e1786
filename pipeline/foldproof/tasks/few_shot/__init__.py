"""The two few-shot tasks, which are scored on episodes."""
