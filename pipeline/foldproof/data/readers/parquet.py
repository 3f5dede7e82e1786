"""Read Parquet tables, whose cells may hold whole files, as on the Hugging Face hub.

Such an embedded file is a cell of bytes, or a struct with the fields `bytes` and `path`. The bytes
are only ever read a few rows at a time, since a shard may be larger than the memory.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PIL import Image
lazy import pyarrow as pa
lazy import soundfile
lazy from pyarrow import parquet

from foldproof.utils.errors import InputError

# The modality of a column's files. It is "other" for videos, lists of images and unknown bytes.
type EmbeddedKind = Literal["image", "signal", "other"]

_ROWS_PER_BATCH = 16
_READ_BUFFER_BYTES = 2**20
# What a column of bytes holds is decided by this many of its first cells that are not empty.
_CELLS_TO_PROBE = 8
# Bytes up to this length are an id or a hash, and no file.
_MAX_ID_BYTES = 64


class EmbeddedFile(NamedTuple):
    """A file that a cell of a Parquet table holds."""

    table: Path
    column: str
    # The number of its row, counted from 1.
    line: int
    sha: str
    # The name that the file had before it was embedded, or "".
    name: str = ""


class ParquetColumns(NamedTuple):
    """What a Parquet table's columns hold, by the names that the file gives them."""

    # The columns that hold files, each with their kind.
    embedded: dict[str, EmbeddedKind]
    # For each column of class ids, the names of the classes in the order of their ids.
    class_names: dict[str, list[str]]


def describe_columns(path: Path) -> ParquetColumns:
    """Say which columns of a table hold files. Any table but Parquet has no such columns."""
    if path.suffix.lower() != ".parquet":
        return ParquetColumns({}, {})
    with _open(path) as file:
        return ParquetColumns(_find_embedded_columns(file), _read_class_names(file.schema_arrow))


def read_columns(path: Path) -> tuple[dict[str, list[Any]], bool]:
    """Return the values of every column, and whether any column holds files.

    An embedded file is given as its name, or as None.
    """
    with _open(path) as file:
        embedded = _find_embedded_columns(file)
        names = file.schema_arrow.names
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(
                f"{path}: expected each column once, found '{repeated}' twice. "
                "Rename or remove one."
            )
        columns = {}
        for field in file.schema_arrow:
            if _is_file_struct(field.type) and field.type.get_field_index("path") >= 0:
                structs = file.read([f"{field.name}.path"]).column(0).to_pylist()
                columns[field.name] = [struct and struct["path"] for struct in structs]
            elif field.name in embedded or _is_file_struct(field.type):
                columns[field.name] = [None] * file.metadata.num_rows
            else:
                columns[field.name] = file.read([field.name]).column(field.name).to_pylist()
        return columns, bool(embedded)


def stream_files(path: Path, column: str) -> Iterator[bytes]:
    """Yield the bytes in each row of a column of embedded files, which are empty for no file."""
    with _open(path) as file:
        yield from _stream_bytes(file, column)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with path.open("rb") as stream:
        try:
            # Without a buffer, pyarrow would read a row group's whole column at once.
            yield parquet.ParquetFile(stream, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
        except pa.ArrowException, OSError:
            raise InputError(
                f"{path}: expected a Parquet file, found a damaged one. Write or download it again."
            ) from None


def _stream_bytes(file: Any, column: str) -> Iterator[bytes]:
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(_ROWS_PER_BATCH, [group], [column], use_threads=False):
            for cell in batch.column(column).to_pylist():
                yield (cell["bytes"] if isinstance(cell, dict) else cell) or b""


def _find_embedded_columns(file: Any) -> dict[str, EmbeddedKind]:
    kinds: dict[str, EmbeddedKind] = {}
    for field in file.schema_arrow:
        if _is_binary(field.type) or _is_file_struct(field.type):
            cells = filter(None, _stream_bytes(file, field.name))
            if kind := _detect_kind(list(islice(cells, _CELLS_TO_PROBE)), field.type):
                kinds[field.name] = kind
        elif _contains_binary(field.type):
            kinds[field.name] = "other"
    return kinds


def _detect_kind(cells: list[bytes], column_type: Any) -> EmbeddedKind | None:
    """Return the kind of file in these cells, or None if they are texts, ids or only paths."""
    if not cells:
        return None
    if any(map(_is_image, cells)):
        return "image"
    # Some writers store text without saying that it is text.
    is_plain = all(len(cell) <= _MAX_ID_BYTES or _is_utf8(cell) for cell in cells)
    if is_plain and _is_binary(column_type):
        return None
    return "signal" if any(map(_is_sound, cells)) else "other"


def _is_image(data: bytes) -> bool:
    # Decoders raise nearly anything on bytes that are not theirs.
    with suppress(Exception), Image.open(io.BytesIO(data)):
        return True
    return False


def _is_sound(data: bytes) -> bool:
    with suppress(soundfile.SoundFileError), soundfile.SoundFile(io.BytesIO(data)):
        return True
    return False


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _is_binary(column_type: Any) -> bool:
    if pa.types.is_dictionary(column_type):
        return _is_binary(column_type.value_type)
    return (
        pa.types.is_binary(column_type)
        or pa.types.is_large_binary(column_type)
        or pa.types.is_binary_view(column_type)
        or pa.types.is_fixed_size_binary(column_type)
    )


def _is_file_struct(column_type: Any) -> bool:
    """Say whether a column is a struct with `bytes`, whose type is null if no row has any."""
    if not pa.types.is_struct(column_type) or column_type.get_field_index("bytes") < 0:
        return False
    bytes_type = column_type.field("bytes").type
    return _is_binary(bytes_type) or pa.types.is_null(bytes_type)


def _contains_binary(column_type: Any) -> bool:
    children = (column_type.field(index).type for index in range(column_type.num_fields))
    return _is_binary(column_type) or any(map(_contains_binary, children))


def _read_class_names(schema: Any) -> dict[str, list[str]]:
    """Return the names of each ClassLabel, which the `datasets` library writes into the schema."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: [str(name).strip() for name in feature["names"]]
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except KeyError, TypeError, ValueError, AttributeError:
        return {}
