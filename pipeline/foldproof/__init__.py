"""Leak-checked, versioned benchmarks from raw datasets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foldproof.errors import CheckError, FoldproofError, InputError

if TYPE_CHECKING:
    from os import PathLike

    from foldproof.api.benchmark import Benchmark

__version__ = "0.2.0"
__all__ = ["CheckError", "FoldproofError", "InputError", "__version__", "load"]


def load(name: str, project: str | PathLike[str] = ".") -> Benchmark:
    """A benchmark whose split has passed its check. `project` is its folder, or one inside it."""
    from foldproof.api.benchmark import Benchmark

    return Benchmark(name, project)
