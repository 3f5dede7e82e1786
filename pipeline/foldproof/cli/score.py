"""`foldproof score`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.project.paths import Project
lazy from foldproof.project.benchmark import Benchmark
lazy from foldproof.project.results.scoring import score_predictions
lazy from foldproof.project.results.writing import summary

HELP = "score your own model's predictions"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("benchmark", metavar="BENCHMARK")
    parser.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help="a CSV file or a folder"
    )
    parser.add_argument("--name", help="store the result under this name")
    parser.add_argument(
        "--column", help="the table's column of predictions, or such as 'score_{class}' for several"
    )
    parser.add_argument("--part", choices=["val", "test"], default="test", help="val is for tuning")


def run(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    print(
        summary(
            benchmark.task,
            score_predictions(
                benchmark, options.predictions, options.name, options.part, options.column
            ),
        )
    )
    folder = benchmark.project.details(benchmark.name) / "results"
    print(f"Stored it in {folder}." if options.name else "Nothing was stored; --name does that.")
