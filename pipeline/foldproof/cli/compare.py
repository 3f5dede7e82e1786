"""`foldproof compare`."""

import sys
from argparse import ArgumentParser, Namespace

from foldproof.cli.options import SEVERAL
from foldproof.project.paths import Project
lazy from foldproof.project.history import compare, tables

HELP = "say what differs between results, and by how much"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("benchmark", metavar="BENCHMARK")
    parser.add_argument(
        "revisions", nargs="*", metavar="REV", help="default: HEAD and the workspace"
    )
    parser.add_argument(
        "--results",
        **SEVERAL,
        default=[],
        metavar="NAME",
        help="named results; one alone is compared with `baseline`",
    )
    parser.add_argument("--format", choices=["text", "markdown", "latex"], default="text")


def run(options: Namespace) -> None:
    found = compare.compare(Project.find(), options.benchmark, options.revisions, options.results)
    print(tables.FORMATS[options.format](found))
    for note in compare.stale_notes(Project.find(), options.benchmark, found):
        print(f"warning: {note}", file=sys.stderr)
