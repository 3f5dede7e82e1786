"""`foldproof add`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import OVERRIDES, SEVERAL
from foldproof.project.paths import Project
lazy from foldproof.project.setup.add import add_dataset

HELP = "link or unpack raw data, and enter it in params.yaml"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="of the dataset and of its benchmark")
    parser.add_argument(
        "--from",
        dest="paths",
        type=Path,
        metavar="PATH",
        help="folders, archives or a table; needless if data/raw/NAME is there",
        **SEVERAL,
    )
    parser.add_argument("--recipe", help="a recipe's name or YAML file (default: NAME)")
    parser.add_argument(
        "--set", help="such as baseline.size=112, or images='{site}/{class}/*'", **OVERRIDES
    )


def run(options: Namespace) -> None:
    add_dataset(Project.find(), options.name, options.paths, options.recipe, options.overrides)
    print("Next: dvc repro")
