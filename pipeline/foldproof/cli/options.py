"""Arguments and options that several commands share."""

from argparse import ArgumentParser
from typing import Any

# Keywords of `add_argument` for an option that takes several values, and may be repeated.
MULTIPLE_VALUES: dict[str, Any] = {"nargs": "+", "action": "extend"}


def add_benchmark_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "benchmark", metavar="BENCHMARK", help="the name of a benchmark in params.yaml"
    )


def add_set_option(parser: ArgumentParser, help_text: str) -> None:
    """Add `--set KEY=VALUE`, whose values are collected in `options.overrides`."""
    parser.add_argument(
        "--set",
        dest="overrides",
        default=[],
        metavar="KEY=VALUE",
        help=help_text,
        **MULTIPLE_VALUES,
    )
