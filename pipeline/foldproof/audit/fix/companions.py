"""Find the files that belong to one sample each: its masks, its boxes, its caption."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from posixpath import dirname, join

from foldproof.audit.fix.moves import sample_paths
from foldproof.data.layouts.name_pairing import NamePairer
from foldproof.data.readers.ids import suffix_of
from foldproof.data.reading.inventory import FEW_FILES
from foldproof.data.reading.reader import Reading

# Files of an unknown kind are companions if more than this share of them pair with a sample.
_MIN_PAIRED = 0.9


def find_companions(reading: Reading) -> dict[str, str]:
    """Return the path of the sample that each such file belongs to."""
    samples = set(sample_paths(reading).values())
    if not samples:
        return {}
    inventory, pairer = reading.inventory, NamePairer(sorted(samples))
    masks = [family.paths for family in reading.description.masks]
    listed = reading.labels.samples
    owners = {
        join(dirname(path), name): path
        for path, names in zip(listed.rel_path, listed.get("further_files", ()), strict=False)
        for name in filter(None, names.split("/"))
    }
    for paths in (*masks, *_by_suffix(inventory.sidecars)):
        owners |= pairer.pair(paths)
    keyed = {table.name for table in reading.tables if len(table.cells) > FEW_FILES and table.keys}
    others = {*inventory.samples, *inventory.tables, *inventory.notes, *inventory.unread}
    for paths in _by_suffix(others - samples - keyed - owners.keys()):
        pairs = pairer.pair(paths) if len(paths) > FEW_FILES else {}
        if len(pairs) > _MIN_PAIRED * len(paths):
            owners |= pairs
    return owners


def _by_suffix(paths: Iterable[str]) -> Collection[list[str]]:
    by_suffix = defaultdict(list)
    for path in sorted(paths):
        by_suffix[suffix_of(path)].append(path)
    return by_suffix.values()
