"""Find the test sample that each prediction is for, by whatever the user's own split calls it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.coco import read_coco
from foldproof.data.readers.ids import IdFinder, without_suffix
from foldproof.tasks.predictions.columns import KEY_COLUMNS
from foldproof.tasks.predictions.keys import PredictionKeys, UnmatchedPrediction
from foldproof.tasks.predictions.stamped import Predictions
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")
_DECIMAL = re.compile(r"[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?", re.IGNORECASE)

# The sample of each prediction, or None where its key fits no sample.
type SampleIds = list[str | None]


def plain_cell(cell: str) -> str:
    """Return a cell in a form that survives being read and saved by pandas or a spreadsheet.

    >>> plain_cell("007"), plain_cell("7.0"), plain_cell("1.50"), plain_cell(" cat")
    ('7', '7', '1.5', 'cat')
    """
    cell = cell.strip()
    if whole_number := _WHOLE_NUMBER.fullmatch(cell):
        return whole_number[1]
    return f"{float(cell.replace(',', '.')):.12g}" if _DECIMAL.fullmatch(cell) else cell


class OwnKeys(PredictionKeys):
    """Knows the test samples by id, by path, and by the columns of the user's own table."""

    def __init__(self, subset: FoldSubset, own_rows: pd.DataFrame | None) -> None:
        super().__init__({subset.fold_name: subset})
        self.subset = subset
        rows = pd.DataFrame() if own_rows is None else own_rows
        # A table may list a sample twice, as after oversampling.
        self.row_ids = rows.index
        self.own_rows = rows[~rows.index.duplicated()]
        self.test_ids = set(subset.ids)
        # The keys that were met and that fit no sample of any part.
        self.unknown_keys: list[str] = []

    def id_of(self, key: object) -> str:
        """Return the id that `key` means. A name that several parts use means the test part's."""
        text = str(key)
        matches = self._id_finder.find(text) or self._id_finder.find(unquote(text))
        matches = [id_ for id_ in matches if id_ in self.test_ids] or matches[:1]
        return matches[0] if len(matches) == 1 else text

    def group_by_model(self, entries: Iterable[UnmatchedPrediction]) -> Iterator[Predictions]:
        """Yield the predictions of each seed, without those for samples outside the test part."""
        entries = list(entries)
        keys = [str(entry.key) for entry in entries]
        ids = self._by_path(keys)
        if not self.test_ids.issuperset(keys) or not self.test_ids.issubset(keys):
            _, ids = self._best_reading(self._readings(keys), "The predictions")
        self.require_any_test_sample(keys, ids, "The predictions")
        return super().group_by_model(
            # A fold or a stamp is the user's own, and says nothing about this split.
            UnmatchedPrediction(id_, entry.prediction, seed=entry.seed)
            for entry, id_ in zip(entries, ids, strict=True)
            if id_ in self.test_ids
        )

    def identify_rows(self, table: pd.DataFrame, where: str) -> tuple[list[str], SampleIds] | None:
        """Return the columns that say which sample each row is for, and those samples.

        Return None if the table has no such columns.
        """
        readings = {}
        column_of_reading = {}
        for name in table:
            for reading, ids in self._column_readings(name, table[name].tolist()).items():
                description = f"`{name}`" if reading == name else f"`{name}` as {reading}"
                readings[description] = ids
                column_of_reading[description] = name
        shared = [name for name in table if name in self.own_rows]
        best, ids = self._best_reading(readings, where) if readings else ("", [])
        column = column_of_reading.get(best, "")
        if self._n_reached(ids) < len(self.test_ids) and len(shared) > 1:
            # Columns such as a patient and a visit identify a row only together.
            joint_ids = self._by_own_columns(table[shared])
            if self._n_reached(joint_ids) > self._n_reached(ids):
                return shared, joint_ids
        if self._n_reached(ids) or column in KEY_COLUMNS:
            self.require_any_test_sample(table[column].tolist(), ids, where)
            return [column], ids
        return None

    def require_any_test_sample(self, keys: Sequence[str], ids: SampleIds, where: str) -> None:
        """Note the keys that fit no sample, and raise an error if none fits a test sample."""
        self.unknown_keys += [key for key, id_ in zip(keys, ids, strict=True) if id_ is None]
        if not self._n_reached(ids):
            raise InputError(
                f"{where}: expected predictions for the test samples, such as "
                f"{format_list(self.subset.ids, 2)}, found them for "
                f"{format_list(keys, 3) or 'none'} [missing-prediction]. Name each sample as your "
                "split does."
            )

    def _column_readings(self, name: str, cells: list[str]) -> dict[str, SampleIds]:
        """Return the ways in which one column of a table may name samples."""
        if name in self._identifying_columns:
            by_own_name = self._by_own_columns(pd.DataFrame({name: cells}))
            if self._n_reached(by_own_name):
                return {name: by_own_name}
        elif name in self.own_rows:
            return {}
        # Any column of numbers may happen to fit files called 1.png, 2.png and so on.
        is_numbers = all(_DECIMAL.fullmatch(cell) for cell in cells if cell)
        return self._readings(cells) if name in KEY_COLUMNS or not is_numbers else {}

    def _readings(self, keys: list[str]) -> dict[str, SampleIds]:
        """Return the samples that `keys` name as paths, and as values of each own column."""
        by_column = {
            name: self._by_own_columns(pd.DataFrame({name: keys}))
            for name in self._identifying_columns
        }
        return {"file name": self._by_path(keys)} | by_column

    def _best_reading(self, readings: Mapping[str, SampleIds], where: str) -> tuple[str, SampleIds]:
        """Return the reading that reaches the most test samples. Equally good ones must agree."""
        best = max(readings, key=lambda name: self._n_reached(readings[name]))
        n_reached = self._n_reached(readings[best])
        for name, ids in readings.items():
            disagrees = any(
                first != second and {first, second} <= self.test_ids
                for first, second in zip(readings[best], ids, strict=True)
            )
            if disagrees and self._n_reached(ids) == n_reached:
                raise InputError(
                    f"{where}: expected one way to tell each prediction's sample, found {best} and "
                    f"{name}, which disagree. Keep one key, in a column named as in your split."
                )
        return best, readings[best]

    def _n_reached(self, ids: SampleIds) -> int:
        return len(self.test_ids.intersection(ids))

    def _by_path(self, keys: list[str]) -> SampleIds:
        known_ids = self.subset.manifest.by_id.index
        id_of_key = {key: self.id_of(key) for key in set(keys)}
        return [id_ if (id_ := id_of_key[key]) in known_ids else None for key in keys]

    def _by_own_columns(self, cells: pd.DataFrame) -> SampleIds:
        """Look up rows by the values of own columns. Values that several samples have fit none."""
        own = self.own_rows[list(cells)]
        as_written = _unique_lookup(own)
        as_plain = _unique_lookup(own.map(plain_cell))
        return [
            as_written.get(row) or as_plain.get(tuple(map(plain_cell, row)))
            for row in cells.itertuples(index=False, name=None)
        ]

    @cached_property
    def _identifying_columns(self) -> list[str]:
        """The columns of the user's table in which no two samples have the same value."""
        n_samples = self.own_rows.index.nunique()
        return [
            name
            for name in self.own_rows
            if len(set(_unique_lookup(self.own_rows[[name]]).values())) == n_samples
        ]


def _unique_lookup(own: pd.DataFrame) -> dict[tuple[str, ...], str]:
    """Return the sample id for each row of values that belongs to one sample alone."""
    ids_by_row: dict[tuple[str, ...], set[str]] = {}
    for id_, *cells in own.itertuples(name=None):
        ids_by_row.setdefault(tuple(cells), set()).add(id_)
    return {row: ids.pop() for row, ids in ids_by_row.items() if len(ids) == 1}


def own_coco_ids(manifest: Manifest, raw: Path, test_ids: Sequence[str]) -> pd.Series:
    """Return the `image_id` that a detector gives each row of `manifest.samples`.

    That is the id in the image's own COCO file, or else its file's name. The manifest's ids would
    not do: it makes up new ones where each part numbers its images from 0.
    """
    samples = manifest.by_id
    stems = samples.rel_path.map(lambda path: without_suffix(path.rpartition("/")[2]))
    coco_ids = stems.map(lambda stem: plain_cell(stem) if stem.isdecimal() else stem)
    for annotation, images in samples.groupby("annotation"):
        is_json = annotation.lower().endswith(".json")
        if is_json and (coco := read_coco(raw / annotation)):
            finder = IdFinder(zip(images.index, images.rel_path, strict=True))
            for image in coco.images:
                coco_ids[finder.find(image.file_name)] = str(image.id)
    is_test = coco_ids.index.isin(test_ids)
    test_coco_ids = coco_ids[is_test]
    # An id of two test images means neither, and one that the test part has means its image.
    is_unusable = coco_ids.isin(test_coco_ids) & ~is_test
    is_unusable |= coco_ids.isin(test_coco_ids[test_coco_ids.duplicated()])
    return manifest.samples.sample_id.map(coco_ids.mask(is_unusable, ""))
