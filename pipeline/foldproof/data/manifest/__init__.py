"""Build the manifest: the tables that list a dataset's samples, classes, domains and links."""
