"""`foldproof stage`."""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from foldproof.project.paths import Project
from foldproof.project.stages import STAGES
lazy from foldproof.project.stages.guard import guarded

HELP = "run one stage, as `dvc repro` does"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("name", metavar="NAME", help="a dataset or benchmark in params.yaml")


def run(options: Namespace) -> None:
    with guarded(project := Project.find(), options.stage, options.name):
        import_module(f"foldproof.project.stages.{options.stage}").run(project, options.name)
