"""Make a folder into a foldproof project, with git, DVC, params.yaml and dvc.yaml.

It overwrites nothing, so the folder may be an existing repository.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from foldproof.project.setup.add import add_demos
lazy from foldproof.project.setup.init import init_project

HELP = "make a git and DVC project, overwriting nothing"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the project's folder, which is created if necessary (default: the current folder)",
    )
    parser.add_argument(
        "--demo",
        action="store_true",
        help="add small synthetic datasets, so that `dvc repro` runs at once (default: off)",
    )
    parser.add_argument(
        "--private",
        action="store_true",
        help="keep manifests, splits, findings and per-sample scores in DVC's storage, not in git "
        "(default: off)",
    )


def run(options: Namespace) -> None:
    project = init_project(options.folder, options.private)
    if options.demo:
        add_demos(project)
    next_command = "dvc repro" if options.demo else "foldproof add NAME --from PATH"
    print(f"The project is ready in {project.root.resolve()}. Next, there: {next_command}")
