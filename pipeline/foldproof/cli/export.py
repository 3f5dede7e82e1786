"""Write a benchmark's checked split in a format that other tools read, such as nnU-Net or YOLO.

Each fold carries a fingerprint, with which `foldproof score` can verify what a model trained on.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import add_benchmark_argument
from foldproof.project.export import FORMATS, export
from foldproof.project.paths import Project
lazy from foldproof.project.benchmark import Benchmark

HELP = "write the split for other tools"


def add_arguments(parser: ArgumentParser) -> None:
    add_benchmark_argument(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        required=True,
        help="lists of paths, CSV tables, a folder for each class or for each domain and class, "
        "or the layout of nnU-Net, COCO or YOLO (required)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="a new or empty folder outside the raw data (required)",
    )


def run(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    benchmark.print_split(benchmark.split)
    export(benchmark, options.format, options.out)
    print(f"Exported it to {options.out}.")
