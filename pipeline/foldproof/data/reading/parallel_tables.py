"""Find the tables that describe another table row by row, as y_train.csv does X_train.csv."""

from collections.abc import Iterator, Sequence
from posixpath import dirname

from foldproof.data.fields.hints import part_named
from foldproof.data.reading.side_tables import SideTable


def find_parallel_tables(
    tables: Sequence[SideTable], others: Sequence[SideTable]
) -> Iterator[tuple[SideTable, SideTable]]:
    """Yield each of `others` that has a row for each row of one of `tables`, with that table.

    Its length may be off by one, where only one of the two was seen to have a header.
    """
    for other in others:
        part = part_named(other.path.stem)
        partners = (
            table
            for table in tables
            if dirname(table.name) == dirname(other.name)
            and part_named(table.path.stem) == part
            and abs(len(table.cells) - len(other.cells)) <= 1 < len(other.cells)
        )
        if partner := next(partners, None):
            yield other, partner
