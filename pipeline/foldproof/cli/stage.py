"""Run one stage of the pipeline for one dataset or benchmark.

dvc.yaml calls this command. Prefer `dvc repro`, which runs the stages that are out of date, in
order.
"""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from foldproof.project.paths import Project
from foldproof.project.stages import STAGES
lazy from foldproof.project.stages.guard import guarded

HELP = "run one stage, as `dvc repro` does"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=STAGES, help="the stage to run")
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a name in params.yaml: a dataset for locate, convert and manifest, else a benchmark",
    )


def run(options: Namespace) -> None:
    run_stage(options.stage, options.name)


def run_stage(stage: str, name: str) -> None:
    """Run a stage in the project that holds the current folder."""
    project = Project.find()
    with guarded(project, stage, name):
        import_module(f"foldproof.project.stages.{stage}").run(project, name)
