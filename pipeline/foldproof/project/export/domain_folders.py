"""The `domain-folders` format: <fold>/<part>/<domain>/<class>/, as DomainBed reads it."""

from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.export import folders


def write(benchmark: Benchmark, out: Path) -> None:
    folders.write(benchmark, out, by_domain=True)
