"""`foldproof audit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import OVERRIDES, SEVERAL
from foldproof.utils.parts import PARTS
lazy from foldproof.audit.reading import Layout
lazy from foldproof.audit.run import DEFAULT_OUT, Request, audit
lazy from foldproof.project.privacy import lies_in_private_project

HELP = "check any folder, and any existing split of it"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder, or a table")
    for part in PARTS:
        parser.add_argument(
            f"--{part}",
            type=Path,
            metavar="X",
            help=f"list files or folders (default: any {part}/ inside PATH)",
            **SEVERAL,
        )
    parser.add_argument("--groups", type=Path, metavar="CSV", help="columns id and group")
    parser.add_argument("--pairs", type=Path, metavar="CSV", help="columns a, b and verdict")
    parser.add_argument("--images", metavar="PATTERN", help="such as '{domain}/{class}/*'")
    parser.add_argument("--recipe", help="read PATH as this recipe does, with its own split")
    parser.add_argument(
        "--set", help="as for `add`, such as window sizes or column names", **OVERRIDES
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: foldproof-audit")


def run(options: Namespace) -> None:
    parts = {part: getattr(options, part) or [] for part in PARTS}
    layout = Layout(options.images, options.recipe, options.overrides)
    is_private = lies_in_private_project(options.out or DEFAULT_OUT)
    audit(
        Request(options.path, parts, options.groups, options.pairs, layout, options.out, is_private)
    )
