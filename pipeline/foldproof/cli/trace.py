"""`foldproof trace`."""

from argparse import ArgumentParser, Namespace

from foldproof.project.paths import BASELINE, Project
lazy from foldproof.project.history.trace import trace

HELP = "verify the chain from a result to raw bytes"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("benchmark", metavar="BENCHMARK")
    parser.add_argument("--result", default=BASELINE, metavar="NAME", help="default: the baseline")


def run(options: Namespace) -> None:
    trace(Project.find(), options.benchmark, options.result)
