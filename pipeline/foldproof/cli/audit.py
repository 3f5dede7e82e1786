"""Check a folder or a table for copies, video frames and broken files, and its split for leaks.

It needs no project, and writes report.html, findings.json, links.csv and samples.csv. The exit
status is 1 if the split leaks or is broken, and 2 if the input cannot be used.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import MULTIPLE_VALUES, add_set_option
from foldproof.utils.parts import PARTS
lazy from foldproof.audit.reading import ReadOptions
lazy from foldproof.audit.run import DEFAULT_OUT, AuditRequest, audit
lazy from foldproof.project.privacy import lies_in_private_project

HELP = "check any folder, and any existing split of it"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="the data: a folder of samples, or a table"
    )
    for part in PARTS:
        parser.add_argument(
            f"--{part}",
            type=Path,
            metavar="X",
            help=f"the samples of the {part} part: folders, tables, or text files that list one "
            f"sample a line (default: any folder {part}/ inside PATH)",
            **MULTIPLE_VALUES,
        )
    parser.add_argument(
        "--groups",
        type=Path,
        metavar="CSV",
        help="a table with the columns id and group, which gives each sample's patient or video "
        "(default: none)",
    )
    parser.add_argument(
        "--pairs",
        type=Path,
        metavar="CSV",
        help="your own verdicts on near-copies: a table with the columns a, b and verdict, which "
        "is `same` or `different` (default: none)",
    )
    parser.add_argument(
        "--images",
        metavar="PATTERN",
        help="which files are samples and what their paths mean, such as '{domain}/{class}/*' "
        "(default: inferred from the folders)",
    )
    parser.add_argument(
        "--recipe",
        help="read PATH as this recipe does, with the download's own split: a name from "
        "`foldproof recipes`, or a YAML file (default: none)",
    )
    add_set_option(
        parser,
        "change how PATH is read, such as window sizes or column names, with the keys of "
        "`foldproof add` (default: no changes)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for the report, outside the data (default: foldproof-audit)",
    )


def run(options: Namespace) -> None:
    parts = {part: getattr(options, part) or [] for part in PARTS}
    layout = ReadOptions(options.images, options.recipe, options.overrides)
    is_private = lies_in_private_project(options.out or DEFAULT_OUT)
    request = AuditRequest(
        options.path, parts, options.groups, options.pairs, layout, options.out, is_private
    )
    audit(request)
