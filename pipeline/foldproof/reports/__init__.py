"""What people read: the HTML report, the dataset's card, charts and summaries for the terminal."""
