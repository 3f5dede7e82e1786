"""What every format of table offers: to be written again with other rows."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foldproof.data.reading.side_tables import SideTable


class Row(NamedTuple):
    """A row to write: where it comes from, and the cells that change, by column."""

    source: TableFile
    # Its position in `source.table.cells`.
    position: int
    changes: Mapping[str, str]

    @property
    def cells(self) -> dict[str, str]:
        """The row's cells before the changes."""
        return self.source.cells(self.position)


class TableFile(ABC):
    """One of the user's tables."""

    def __init__(self, table: SideTable) -> None:
        self.table = table

    def cells(self, position: int) -> dict[str, str]:
        return dict(zip(self._columns, self._values[position], strict=True))

    @cached_property
    def _columns(self) -> list[str]:
        return list(self.table.cells)

    @cached_property
    def _values(self) -> list[list[str]]:
        return list(self.table.cells.to_numpy().tolist())

    @property
    @abstractmethod
    def form(self) -> Hashable:
        """What must be equal in two tables of this format for one to take rows of the other."""

    @abstractmethod
    def write(self, rows: Sequence[Row], path: Path) -> None:
        """Write the table with these rows: its own in their order, and then those of others."""
