"""Keep pandas' strings as Python objects while foldproof works."""

from contextlib import AbstractContextManager

lazy import pandas as pd

# Looking ids up is many times slower in the Arrow strings that pandas would choose.
PYTHON_STRINGS = ("mode.string_storage", "python")


def python_strings() -> AbstractContextManager[None]:
    """Return a context with that option, which leaves the caller's own choice as it was."""
    return pd.option_context(*PYTHON_STRINGS)
