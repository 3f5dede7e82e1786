"""Leak-checked, versioned benchmarks from raw datasets."""

from importlib import import_module
lazy from os import PathLike

from foldproof.utils.errors import CheckError, FoldproofError, InputError, UndecidedError
lazy from foldproof.api.benchmark import Benchmark

# The first import of a subpackage binds its name here, so that must come before the function.
import_module("foldproof.audit")
lazy from foldproof.api.auditing import audit, groups  # noqa: E402

__version__ = "0.3.0.dev0"
__all__ = [
    "CheckError",
    "FoldproofError",
    "InputError",
    "UndecidedError",
    "__version__",
    "audit",
    "groups",
    "load",
]


def load(name: str, project: str | PathLike[str] = ".") -> Benchmark:
    """A benchmark whose split has passed its check. `project` is its folder, or one inside it."""
    return Benchmark(name, project)
