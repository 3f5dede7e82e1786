"""The page on which a person reviews linked pairs by eye, and saves verdicts as pairs.csv."""

from foldproof.reports.review.page import REVIEW_FILE, REVIEW_NAMES, write_review_page

__all__ = ["REVIEW_FILE", "REVIEW_NAMES", "write_review_page"]
