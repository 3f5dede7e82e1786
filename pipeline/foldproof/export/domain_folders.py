"""`domain-folders`: <fold>/<part>/<domain>/<class>/, as DomainBed reads it."""

from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.export import folders


def write(benchmark: Benchmark, out: Path) -> None:
    folders.write(benchmark, out, by_domain=True)
