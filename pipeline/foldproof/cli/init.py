"""`foldproof init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from foldproof.project.setup.add import add_demos
lazy from foldproof.project.setup.init import init_project

HELP = "make a git and DVC project, overwriting nothing"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--demo", action="store_true", help="add the drawn demo data")
    parser.add_argument(
        "--private",
        action="store_true",
        help="keep manifests, splits and per-sample scores in DVC's storage, not in git",
    )


def run(options: Namespace) -> None:
    project = init_project(options.folder, options.private)
    if options.demo:
        add_demos(project)
    following = "dvc repro" if options.demo else "foldproof add NAME --from PATH"
    print(f"The project is ready in {project.root.resolve()}. Next, there: {following}")
