"""`foldproof store`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from datetime import timedelta

from foldproof.cli.options import SEVERAL
from foldproof.project.paths import Project
from foldproof.utils.errors import InputError
lazy from foldproof.utils.store import list_store_files, prune, user_store

HELP = "show or prune what is kept to save time"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--prune", action="store_true", help="delete it; it is computed again")
    parser.add_argument("--kind", help="only these, such as features", **SEVERAL)
    parser.add_argument("--unused-for", type=float, metavar="DAYS", help="only what is this old")


def run(options: Namespace) -> None:
    _show_store(options.prune, options.kind, options.unused_for)


def _show_store(is_pruned: bool, kinds: Collection[str] | None, days: float | None) -> None:
    """A project's store, or outside any project that of `audit`."""
    try:
        store = Project.find().store
    except InputError:
        store = user_store()
    shelves = list_store_files(store, kinds, None if days is None else timedelta(days))
    for shelf in shelves:
        print(f"{shelf.kind:12}{shelf.size / 1e6:12,.1f} MB   last used {shelf.last_used:%Y-%m-%d}")
    if is_pruned:
        prune(shelves)
    total = sum(shelf.size for shelf in shelves) / 1e6
    print(f"{'Freed ' * is_pruned}{total:,.1f} MB in {store}.")
