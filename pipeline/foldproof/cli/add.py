"""Link or unpack raw data as data/raw/NAME, and add a dataset and a benchmark to params.yaml.

A name that params.yaml already has keeps its settings, except those given with --set, so a
colleague can attach their own download to a clone.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import MULTIPLE_VALUES, add_set_option
from foldproof.project.paths import Project
lazy from foldproof.project.setup.add import add_dataset

HELP = "link or unpack raw data, and enter it in params.yaml"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name of the dataset and of its benchmark")
    parser.add_argument(
        "--from",
        dest="paths",
        type=Path,
        metavar="PATH",
        help="the raw data: folders, zip or tar archives, or a table "
        "(default: what is already in data/raw/NAME)",
        **MULTIPLE_VALUES,
    )
    parser.add_argument(
        "--recipe",
        help="how to read and split the data: a name from `foldproof recipes`, or a YAML file of "
        "your own (default: the recipe called NAME)",
    )
    add_set_option(
        parser,
        "change settings of the dataset or the benchmark, such as baseline.size=112 or "
        "images='{site}/{class}/*' (default: no changes)",
    )


def run(options: Namespace) -> None:
    add_dataset(Project.find(), options.name, options.paths, options.recipe, options.overrides)
    print("Next: dvc repro")
