"""Score your own model's predictions on a benchmark, with the same metrics as the baseline.

Missing, extra and repeated predictions are refused. With --name the result is stored, for
`foldproof compare` and `foldproof trace`.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import add_benchmark_argument
from foldproof.project.paths import Project
lazy from foldproof.project.benchmark import Benchmark
lazy from foldproof.project.results.scoring import score_predictions
lazy from foldproof.project.results.writing import format_summary

HELP = "score your own model's predictions"


def add_arguments(parser: ArgumentParser) -> None:
    add_benchmark_argument(parser)
    parser.add_argument(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="a file or a folder in the task's format, such as a CSV file of labels or a folder "
        "of masks",
    )
    parser.add_argument(
        "--name", help="store the result under this name (default: print it and store nothing)"
    )
    parser.add_argument(
        "--column",
        help="the table's column of predictions, or a pattern such as 'score_{class}' for one "
        "column a class (default: inferred from the names of the columns)",
    )
    parser.add_argument(
        "--part",
        choices=["val", "test"],
        default="test",
        help="the part that the predictions are for; use val while tuning (default: test)",
    )


def run(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    result = score_predictions(
        benchmark, options.predictions, options.name, options.part, options.column
    )
    print(format_summary(benchmark.task, result))
    folder = benchmark.project.benchmark_results(benchmark.name) / "results"
    print(f"Stored it in {folder}." if options.name else "Nothing was stored; --name does that.")
