"""Model inputs: computed once for each file, then gathered into one folder for each fold."""
