"""Write a table again with other rows, leaving all else in it as it is."""

from foldproof.audit.fix.formats.base import Row, TableFile
from foldproof.audit.fix.formats.json_file import JsonFile
from foldproof.audit.fix.formats.lines import JsonLinesFile, TextFile
from foldproof.audit.fix.formats.parquet import ParquetFile
from foldproof.audit.fix.formats.workbook import WorkbookFile
from foldproof.data.readers.any_table import WORKBOOK_SUFFIXES
from foldproof.data.readers.records import is_json_lines
from foldproof.data.reading.side_tables import SideTable

__all__ = ["Row", "TableFile", "open_table"]

_FORMATS: dict[str, type[TableFile]] = {
    ".json": JsonFile,
    ".parquet": ParquetFile,
    **dict.fromkeys(WORKBOOK_SUFFIXES, WorkbookFile),
}


def open_table(table: SideTable) -> TableFile:
    if is_json_lines(table.path):
        return JsonLinesFile(table)
    return _FORMATS.get(table.path.suffix.lower(), TextFile)(table)
