"""Write a Parquet file with other rows, and with its own types and metadata."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from foldproof.audit.fix.formats.base import Row, TableFile
from foldproof.data.readers.tables import column_key


class ParquetFile(TableFile):
    """A Parquet table, which is in memory only while it is written."""

    @cached_property
    def form(self) -> Hashable:
        return tuple((field.name, field.type) for field in pq.read_schema(self.table.path))

    def write(self, rows: Sequence[Row], path: Path) -> None:
        with pq.ParquetWriter(path, pq.read_schema(self.table.path)) as writer:
            for source, own in groupby(rows, lambda row: row.source):
                assert isinstance(source, ParquetFile)
                writer.write_table(
                    source._take(list(own), is_whole=source is self).cast(writer.schema)
                )

    def _take(self, rows: Sequence[Row], is_whole: bool) -> pa.Table:
        """Return the rows with their changes. With `is_whole`, also those that hold no text."""
        stored = pq.read_table(self.table.path)
        positions = self.table.cells.index.to_numpy() - 1
        row_by_position = {int(positions[row.position]): row for row in rows}
        empty = set(range(len(stored))).difference(positions) if is_whole else set()
        order = sorted(row_by_position.keys() | empty)
        taken = stored.take(order)
        changes = [row_by_position[at].changes if at in row_by_position else {} for at in order]
        changed = {column for own in changes for column in own}
        for index, field in enumerate(taken.schema):
            if (column := column_key(field.name)) in changed:
                values = taken.column(index).cast(pa.string()).to_pylist()
                values = [own.get(column, old) for own, old in zip(changes, values, strict=True)]
                taken = taken.set_column(index, field, pa.array(values).cast(field.type))
        return taken
