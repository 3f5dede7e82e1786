"""Reading a raw dataset into a manifest: its layouts, modalities and annotations."""
