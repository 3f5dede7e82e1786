"""List or delete what foldproof keeps on disk to save time, such as thumbnails and features.

Inside a project this is the project's store, and elsewhere that of `foldproof audit`. Whatever is
deleted is computed again when it is needed.
"""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path

from foldproof.cli.options import MULTIPLE_VALUES
from foldproof.project.paths import Project
from foldproof.utils.errors import InputError
lazy from foldproof.utils.store import list_store_files, prune, user_store

HELP = "show or prune what is kept to save time"
_BYTES_PER_MB = 1e6


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--prune", action="store_true", help="delete what is listed (default: only list it)"
    )
    parser.add_argument(
        "--kind",
        help="only these kinds from the listing's first column, such as features (default: all)",
        **MULTIPLE_VALUES,
    )
    parser.add_argument(
        "--unused-for",
        type=float,
        metavar="DAYS",
        help="only what has not been used for this many days (default: any age)",
    )


def run(options: Namespace) -> None:
    store = _find_store()
    unused_for = None if options.unused_for is None else timedelta(days=options.unused_for)
    files = list_store_files(store, options.kind, unused_for)
    for file in files:
        megabytes = file.size / _BYTES_PER_MB
        print(f"{file.kind:12}{megabytes:12,.1f} MB   last used {file.last_used:%Y-%m-%d}")
    total = f"{sum(file.size for file in files) / _BYTES_PER_MB:,.1f} MB in {store}."
    if options.prune:
        prune(files)
        print(f"Freed {total}")
    else:
        print(total)


def _find_store() -> Path:
    """Return the project's store, or outside any project the one that `audit` uses."""
    try:
        return Project.find().store
    except InputError:
        return user_store()
