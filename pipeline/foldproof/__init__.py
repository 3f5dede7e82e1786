"""Leak-checked, versioned benchmarks from raw datasets."""

lazy from os import PathLike

from foldproof.utils.errors import CheckError, FoldproofError, InputError
lazy from foldproof.api.benchmark import Benchmark

__version__ = "0.3.0.dev0"
__all__ = ["CheckError", "FoldproofError", "InputError", "__version__", "load"]


def load(name: str, project: str | PathLike[str] = ".") -> Benchmark:
    """A benchmark whose split has passed its check. `project` is its folder, or one inside it."""
    return Benchmark(name, project)
