"""Read the rows of a Parquet table that holds its images or sounds, and perhaps their masks."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foldproof.data.modalities.image.decode import load_upright
from foldproof.data.names import name_key
from foldproof.data.readers.parquet import EmbeddedFile, EmbeddedKind, stream_files
from foldproof.data.readers.tables import SYNONYMS, Row, column_key
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import format_list

_CELLS_TO_PROBE = 8
# A picture with no more distinct values than this may be a mask.
_MAX_MASK_VALUES = 64
# The class id of a row without a label, as in test parts whose labels are kept secret.
_NO_LABEL = "-1"


class EmbeddedColumns(NamedTuple):
    """The columns that hold the samples and their masks, by the names in the file."""

    sample: str
    modality: str
    mask: str | None = None


def choose_columns(
    path: Path, kinds: Mapping[str, EmbeddedKind], named: Mapping[str, str]
) -> EmbeddedColumns | None:
    """Choose among the columns of files, or return None if the samples are in another column.

    `named` is the source's `columns`.
    """
    column_by_key = {column_key(column): column for column in kinds}
    sample, mask = (column_by_key.get(column_key(named.get(role, ""))) for role in ("path", "mask"))
    if not kinds or (sample is None and ("path" in named or "text" in named)):
        return None
    others = [column for column in kinds if kinds[column] != "other" and column != mask]
    if mask is None and "mask" not in named and len(others) > 1:
        masks = [
            column
            for column in others
            if column != sample and kinds[column] == "image" and _holds_masks(path, column)
        ]
        if len(masks) == 1:
            [mask] = masks
            others.remove(mask)
    if sample is None and len(others) > 1:
        raise InputError(
            f"{path}: expected one column of samples, found files in {format_list(others)}. "
            f"Choose on the source, as with `columns: {{path: {others[0]}}}`, and name any column "
            "of masks there as `mask`."
        )
    sample = sample or next(iter(others or kinds))
    if kinds[sample] == "other":
        raise InputError(
            f"{path}: expected one image or sound in each cell of '{sample}', found other bytes, "
            "such as a video or a list of files. Save each as a file, and give its path in a "
            "column. If the samples are in another column, name it in the source's `columns`."
        )
    if mask and (kinds[sample], kinds[mask]) != ("image", "image"):
        raise InputError(
            f"{path}: expected an image in each cell of '{sample}' and '{mask}', as masks need, "
            "found other bytes. Correct the source's `columns`."
        )
    return EmbeddedColumns(sample, kinds[sample], mask)


def hash_files(path: Path, column: str, rows: list[Row]) -> list[EmbeddedFile]:
    """Describe the file that each row holds in `column`, and take its name out of the row."""
    shas = [hash_bytes(data) for data in stream_files(path, column)]
    key = column_key(column)
    return [
        EmbeddedFile(path, column, row.line, shas[row.line - 1], row.cells.pop(key)) for row in rows
    ]


def name_classes(rows: list[Row], column: str, names: list[str], path: Path) -> list[str]:
    """Replace the class ids in a column with their names, and return those in order."""
    # Two classes that share a name, as ImageNet's two cranes do, must stay apart.
    counts = Counter(map(name_key, names))
    names = [
        name if name and counts[name_key(name)] == 1 else f"{name} ({class_id})".strip()
        for class_id, name in enumerate(names)
    ]
    name_by_id = {str(class_id): name for class_id, name in enumerate(names)}
    name_by_id |= {"": "", _NO_LABEL: ""}
    for row in rows:
        if row.cells[column] not in name_by_id:
            raise InputError(
                f"{path}, row {row.line}: expected a class id below {len(names)} in '{column}', "
                f"as the file's metadata says, found '{row.cells[column]}'. Write it again."
            )
        row.cells[column] = name_by_id[row.cells[column]]
    return names


def _holds_masks(path: Path, column: str) -> bool:
    """Say whether a column of pictures is named for masks, or its first ones have few values."""
    if column_key(column) in SYNONYMS["mask"]:
        return True
    cells = islice(filter(None, stream_files(path, column)), _CELLS_TO_PROBE)
    return all(map(_has_few_values, cells))


def _has_few_values(data: bytes) -> bool:
    try:
        image, _ = load_upright(data)
    except UnreadableError:
        return False
    # Pillow cannot count the values of a 16-bit image.
    countable = image.convert("I") if image.mode.startswith("I") else image
    return countable.getcolors(_MAX_MASK_VALUES) is not None
