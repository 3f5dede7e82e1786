"""The largest pictures that are decoded. Larger ones are refused from their headers."""

MAX_PIXELS = 100_000_000
# All the pages of a stack together may have this many pixels.
MAX_STACK_PIXELS = 10 * MAX_PIXELS
TOO_LARGE = f"larger than the limit of {MAX_PIXELS:,} pixels"
