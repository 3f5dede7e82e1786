"""`foldproof store`."""

from collections.abc import Collection
from datetime import timedelta

from foldproof.errors import InputError
from foldproof.project import Project, user_store
from foldproof.store import list_shelves, prune


def show_store(is_pruned: bool, kinds: Collection[str] | None, days: float | None) -> None:
    """A project's store, or outside any project that of `audit`."""
    try:
        store = Project.find().store
    except InputError:
        store = user_store()
    shelves = list_shelves(store, kinds, None if days is None else timedelta(days))
    for shelf in shelves:
        print(f"{shelf.kind:12}{shelf.size / 1e6:12,.1f} MB   last used {shelf.last_used:%Y-%m-%d}")
    if is_pruned:
        prune(shelves)
    total = sum(shelf.size for shelf in shelves) / 1e6
    print(f"{'Freed ' * is_pruned}{total:,.1f} MB in {store}.")
