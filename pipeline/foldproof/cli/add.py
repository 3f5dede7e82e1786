"""Link or unpack raw data as data/raw/NAME, and add a dataset and a benchmark to params.yaml.

Without a recipe, the data is read as `audit` reads it, and keeps any split that it came with. A
name that params.yaml already has keeps its settings, except those that options change, so a
colleague can attach their own download to a clone.
"""

from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path

from foldproof.cli.options import MULTIPLE_VALUES, add_reading_options, add_set_option, read_options
from foldproof.project.paths import Project
from foldproof.project.stages import STAGES
lazy from foldproof.cli.stage import run_stage
lazy from foldproof.project.setup.add import add_dataset
lazy from foldproof.project.setup.init import init_project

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
        "your own (default: the recipe called NAME if there is one, and else inferred)",
    )
    add_set_option(
        parser,
        "change settings of the dataset or the benchmark, such as baseline.size=112 or "
        "images='{site}/{class}/*' (default: no changes)",
    )
    add_reading_options(parser)
    parser.add_argument(
        "--project",
        type=Path,
        metavar="DIR",
        help="the project, which is made as by `init` if it does not exist (default: the one that "
        "holds the current folder)",
    )
    parser.add_argument(
        "--freeze",
        action="store_true",
        help="also run the stages up to `check`, so that the split is frozen as v1 at once "
        "(default: off)",
    )


def run(options: Namespace) -> None:
    reading_options = read_options(options)
    if options.project and not (options.project / "dvc.yaml").exists():
        init_project(options.project)
    project = Project.find(options.project) if options.project else Project.find()
    add_dataset(project, options.name, options.paths, reading_options)
    if options.freeze:
        print("\nRunning the stages that freeze the split.")
        with chdir(project.root):
            for stage in STAGES[: STAGES.index("check") + 1]:
                run_stage(stage, options.name)
    print(f"Next, in {options.project}: dvc repro" if options.project else "Next: dvc repro")
