"""The `foldproof` command. Its imports are lazy, so each subcommand loads only what it uses."""

import errno
import gc
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Any

lazy import pandas as pd

from foldproof import __version__
from foldproof.errors import FoldproofError, InputError
from foldproof.export import FORMATS, export
from foldproof.parts import PARTS
from foldproof.project import BASELINE, Project
from foldproof.stages import STAGES
lazy from foldproof.audit.reading import Layout
lazy from foldproof.audit.run import Request, audit
lazy from foldproof.benchmark import Benchmark
lazy from foldproof.cache.usage import show_store
lazy from foldproof.evaluation.result import summary
lazy from foldproof.history import compare, tables
lazy from foldproof.history.trace import trace
lazy from foldproof.predictions.scoring import score_predictions
lazy from foldproof.recipes import load_recipe, recipe_files
lazy from foldproof.scaffold.add import add_dataset, add_demos
lazy from foldproof.scaffold.init import init_project
lazy from foldproof.stages.guard import guarded


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A manifest is millions of small objects, which the collector would keep walking.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Exit status: 0 fine, 1 a leak or a failed check, 2 bad input or usage."""
    options = _parser().parse_args(arguments)
    if options.command not in (_init, _recipes, _store):
        # Looking ids up is many times slower in the Arrow strings that pandas would choose.
        pd.set_option("mode.string_storage", "python")
    try:
        options.command(options)
    except FoldproofError as error:
        return _fail(str(error), error.exit_status)
    except FileNotFoundError as error:
        advice = (
            "Check the path; `dvc repro` makes missing outputs, `foldproof add` links raw data."
        )
        return _fail(f"Expected {error.filename}, found nothing there. {advice}")
    except MemoryError:
        return _fail("Out of memory. Close other programs, or lower the baseline's `size`.")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _fail(
                f"There is no room for {error.filename or 'a file'} ({error.strerror}). Free some "
                "space, perhaps with `foldproof store --prune`, and run the same command again."
            )
        return _fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _fail(message: str, status: int = InputError.exit_status) -> int:
    sys.stdout.flush()
    print(f"error: {message}", file=sys.stderr)
    return status


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="foldproof", description="Turn raw datasets into leak-checked, versioned benchmarks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    settings: dict[str, Any] = several | {
        "dest": "overrides",
        "default": [],
        "metavar": "KEY=VALUE",
    }

    init = commands.add_parser("init", help="make a git and DVC project, overwriting nothing")
    init.set_defaults(command=_init)
    init.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    init.add_argument("--demo", action="store_true", help="add the drawn demo data")
    init.add_argument(
        "--private",
        action="store_true",
        help="keep manifests, splits and per-sample scores in DVC's storage, not in git",
    )

    add = commands.add_parser("add", help="link or unpack raw data, and enter it in params.yaml")
    add.set_defaults(command=_add)
    add.add_argument("name", metavar="NAME", help="of the dataset and of its benchmark")
    add.add_argument(
        "--from",
        dest="paths",
        type=Path,
        metavar="PATH",
        help="folders, archives or a table; needless if data/raw/NAME is there",
        **several,
    )
    add.add_argument("--recipe", help="a recipe's name or YAML file (default: NAME)")
    add.add_argument(
        "--set", help="such as baseline.size=112, or images='{site}/{class}/*'", **settings
    )

    commands.add_parser("recipes", help="list the recipes").set_defaults(command=_recipes)

    audit = commands.add_parser("audit", help="check any folder, and any existing split of it")
    audit.set_defaults(command=_audit)
    audit.add_argument("path", type=Path, metavar="PATH", help="a folder, or a table")
    for part in PARTS:
        audit.add_argument(
            f"--{part}",
            type=Path,
            metavar="X",
            help=f"list files or folders (default: any {part}/ inside PATH)",
            **several,
        )
    audit.add_argument("--groups", type=Path, metavar="CSV", help="columns id and group")
    audit.add_argument("--pairs", type=Path, metavar="CSV", help="columns a, b and verdict")
    audit.add_argument("--images", metavar="PATTERN", help="such as '{domain}/{class}/*'")
    audit.add_argument("--recipe", help="read PATH as this recipe does, with its own split")
    audit.add_argument(
        "--set", help="as for `add`, such as window sizes or column names", **settings
    )
    audit.add_argument("--out", type=Path, metavar="DIR", help="default: foldproof-audit")

    score = commands.add_parser("score", help="score your own model's predictions")
    score.set_defaults(command=_score)
    score.add_argument("benchmark", metavar="BENCHMARK")
    score.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help="a CSV file or a folder"
    )
    score.add_argument("--name", help="store the result under this name")
    score.add_argument(
        "--column", help="the table's column of predictions, or such as 'score_{class}' for several"
    )
    score.add_argument("--part", choices=["val", "test"], default="test", help="val is for tuning")

    compare = commands.add_parser(
        "compare", help="say what differs between results, and by how much"
    )
    compare.set_defaults(command=_compare)
    compare.add_argument("benchmark", metavar="BENCHMARK")
    compare.add_argument(
        "revisions", nargs="*", metavar="REV", help="default: HEAD and the workspace"
    )
    compare.add_argument(
        "--results",
        **several,
        default=[],
        metavar="NAME",
        help="named results; one alone is compared with `baseline`",
    )
    compare.add_argument("--format", choices=["text", "markdown", "latex"], default="text")

    trace = commands.add_parser("trace", help="verify the chain from a result to raw bytes")
    trace.set_defaults(command=_trace)
    trace.add_argument("benchmark", metavar="BENCHMARK")
    trace.add_argument("--result", default=BASELINE, metavar="NAME", help="default: the baseline")

    export = commands.add_parser("export", help="write the split for other tools")
    export.set_defaults(command=_export)
    export.add_argument("benchmark", metavar="BENCHMARK")
    export.add_argument("--format", choices=FORMATS, required=True)
    export.add_argument("--out", type=Path, required=True, metavar="DIR", help="new or empty")

    store = commands.add_parser("store", help="show or prune what is kept to save time")
    store.set_defaults(command=_store)
    store.add_argument("--prune", action="store_true", help="delete it; it is computed again")
    store.add_argument("--kind", help="only these, such as features", **several)
    store.add_argument("--unused-for", type=float, metavar="DAYS", help="only what is this old")

    stage = commands.add_parser("stage", help="run one stage, as `dvc repro` does")
    stage.set_defaults(command=_stage)
    stage.add_argument("stage", choices=STAGES)
    stage.add_argument("name", metavar="NAME", help="a dataset or benchmark in params.yaml")
    return parser


def _init(options: Namespace) -> None:
    project = init_project(options.folder, options.private)
    if options.demo:
        add_demos(project)
    following = "dvc repro" if options.demo else "foldproof add NAME --from PATH"
    print(f"The project is ready in {project.root.resolve()}. Next, there: {following}")


def _add(options: Namespace) -> None:
    add_dataset(Project.find(), options.name, options.paths, options.recipe, options.overrides)
    print("Next: dvc repro")


def _recipes(options: Namespace) -> None:
    for name in recipe_files():
        recipe = load_recipe(name)
        untried = "" if recipe.get("tried", True) else " (never run on the real download)"
        print(f"{name:20}{recipe['summary']}{untried}")


def _audit(options: Namespace) -> None:
    parts = {part: getattr(options, part) or [] for part in PARTS}
    layout = Layout(options.images, options.recipe, options.overrides)
    audit(Request(options.path, parts, options.groups, options.pairs, layout, options.out))


def _score(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    print(
        summary(
            score_predictions(
                benchmark, options.predictions, options.name, options.part, options.column
            )
        )
    )
    folder = benchmark.project.details(benchmark.name) / "results"
    print(f"Stored it in {folder}." if options.name else "Nothing was stored; --name does that.")


def _compare(options: Namespace) -> None:
    found = compare.compare(Project.find(), options.benchmark, options.revisions, options.results)
    print(tables.FORMATS[options.format](found))
    for note in compare.stale_notes(Project.find(), options.benchmark, found):
        print(f"warning: {note}", file=sys.stderr)


def _trace(options: Namespace) -> None:
    trace(Project.find(), options.benchmark, options.result)


def _export(options: Namespace) -> None:
    benchmark = Benchmark(Project.find(), options.benchmark)
    benchmark.announce(benchmark.split)
    export(benchmark, options.format, options.out)
    print(f"Exported it to {options.out}.")


def _store(options: Namespace) -> None:
    show_store(options.prune, options.kind, options.unused_for)


def _stage(options: Namespace) -> None:
    with guarded(project := Project.find(), options.stage, options.name):
        import_module(f"foldproof.stages.{options.stage}").run(project, options.name)
