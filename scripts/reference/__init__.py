"""The generated pages of the manual. A page's `blocks()` yields its paragraphs and tables."""
