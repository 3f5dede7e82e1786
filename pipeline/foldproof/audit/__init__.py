"""`foldproof audit`, which runs the pipeline's checks on any folder and its existing split."""
