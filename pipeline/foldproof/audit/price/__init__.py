"""Price a leak: measure what it added to a score, from the user's predictions alone."""

from foldproof.audit.price.result import LeakPrice
from foldproof.audit.price.run import price_leak

__all__ = ["LeakPrice", "price_leak"]
