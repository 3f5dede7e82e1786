"""Read predictions from files and tables, match them to folds, and save them."""
