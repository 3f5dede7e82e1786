"""Video files, as samples or as sources of frames."""
