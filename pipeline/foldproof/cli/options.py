"""Arguments and options that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from foldproof.utils.parts import PARTS
lazy from foldproof.data.reading.location import absolute
lazy from foldproof.data.reading.options import ReadOptions

# Keywords of `add_argument` for an option that takes several values, and may be repeated.
MULTIPLE_VALUES: dict[str, Any] = {"nargs": "+", "action": "extend"}


def add_benchmark_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "benchmark", metavar="BENCHMARK", help="the name of a benchmark in params.yaml"
    )


def add_reading_options(parser: ArgumentParser) -> None:
    """Add the options that correct how data is read. `read_options` collects them."""
    for part in PARTS:
        parser.add_argument(
            f"--{part}",
            type=Path,
            metavar="X",
            help=f"the samples of the {part} part: folders, tables, or text files that list one "
            "sample a line (default: as the data's own folders, lists or columns say)",
            **MULTIPLE_VALUES,
        )
    parser.add_argument(
        "--part",
        metavar="FIELD",
        help="the column or the piece of the path that gives each sample's part; FIELD=A,B tests "
        "on those values and trains on the others, and `none` says that there is no split "
        "(default: inferred)",
    )
    parser.add_argument(
        "--group",
        default=[],
        metavar="FIELD",
        help="columns or pieces of the path that are ids, such as a patient's; A+B is the two "
        "together (default: those that are recognised)",
        **MULTIPLE_VALUES,
    )
    parser.add_argument(
        "--not-group",
        default=[],
        metavar="FIELD",
        help="columns or pieces of the path that are not ids (default: none)",
        **MULTIPLE_VALUES,
    )
    parser.add_argument(
        "--path",
        dest="path_column",
        metavar="COLUMN",
        help="the column that names each sample's file (default: inferred)",
    )
    parser.add_argument(
        "--label",
        metavar="FIELD",
        help="the column or the piece of the path that gives each sample's class, or `none` "
        "(default: inferred)",
    )
    parser.add_argument(
        "--ignore",
        default=[],
        metavar="PATTERN",
        help="files or folders inside the data to leave out, such as old/ or '**.zip' "
        "(default: none)",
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
        "(default: inferred)",
    )


def add_audited_data(parser: ArgumentParser) -> None:
    """Add PATH, and every option by which `audit` and `fix` read it."""
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="the data: a folder of samples, or a table"
    )
    add_reading_options(parser)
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


def read_options(options: Namespace) -> ReadOptions:
    parts = {
        part: list(map(absolute, paths)) for part in PARTS if (paths := getattr(options, part))
    }
    return ReadOptions(
        parts=parts,
        group=options.group,
        not_group=options.not_group,
        path=options.path_column,
        label=options.label,
        part=options.part,
        ignore=options.ignore,
        groups=options.groups,
        pairs=options.pairs,
        images=options.images,
        recipe=options.recipe,
        overrides=options.overrides,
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
