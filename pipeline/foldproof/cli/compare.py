"""Compare a benchmark's results between two git revisions, or between named results.

It says what differs, such as the samples or the size of the training part, and gives the change
in the score on the shared test samples, with a 95% interval.
"""

import sys
from argparse import ArgumentParser, Namespace

from foldproof.cli.options import MULTIPLE_VALUES, add_benchmark_argument
from foldproof.project.paths import Project
lazy from foldproof.project.history import compare, tables

HELP = "say what differs between results, and by how much"


def add_arguments(parser: ArgumentParser) -> None:
    add_benchmark_argument(parser)
    parser.add_argument(
        "revisions",
        nargs="*",
        metavar="REV",
        help="one git revision to compare with the workspace, or two to compare with each other "
        "(default: HEAD and the workspace)",
    )
    parser.add_argument(
        "--results",
        default=[],
        metavar="NAME",
        help="results stored with `foldproof score --name`, each compared with the first; one "
        "alone is compared with the baseline, or across revisions if REV is given "
        "(default: the baseline)",
        **MULTIPLE_VALUES,
    )
    parser.add_argument(
        "--format",
        choices=["text", "markdown", "latex"],
        default="text",
        help="markdown and latex give a table, and a paragraph that states the protocol "
        "(default: text)",
    )


def run(options: Namespace) -> None:
    project = Project.find()
    comparisons = compare.compare(project, options.benchmark, options.revisions, options.results)
    print(tables.FORMATS[options.format](comparisons))
    for note in compare.stale_notes(project, options.benchmark, comparisons):
        print(f"warning: {note}", file=sys.stderr)
