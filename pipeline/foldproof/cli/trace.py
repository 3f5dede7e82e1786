"""Verify by hash each step from a result to the raw data: weights, cache, split and manifest.

The exit status is 1, and the step is named, if a file was altered or the result is stale.
"""

from argparse import ArgumentParser, Namespace

from foldproof.cli.options import add_benchmark_argument
from foldproof.project.paths import BASELINE, Project
lazy from foldproof.project.history.trace import trace

HELP = "verify the chain from a result to raw bytes"


def add_arguments(parser: ArgumentParser) -> None:
    add_benchmark_argument(parser)
    parser.add_argument(
        "--result",
        default=BASELINE,
        metavar="NAME",
        help="a result stored with `foldproof score --name` (default: the baseline)",
    )


def run(options: Namespace) -> None:
    trace(Project.find(), options.benchmark, options.result)
