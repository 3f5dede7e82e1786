"""`foldproof export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.project.export import FORMATS, export
from foldproof.project.paths import Project
lazy from foldproof.project.benchmark import Benchmark

HELP = "write the split for other tools"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("benchmark", metavar="BENCHMARK")
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="new or empty")


def run(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    benchmark.print_split(benchmark.split)
    export(benchmark, options.format, options.out)
    print(f"Exported it to {options.out}.")
