"""Match the names that predictions come with to the ids and folds of a split."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from foldproof.data.names import plain_file_names
from foldproof.data.readers.ids import IdFinder, without_suffix
from foldproof.tasks.predictions.stamped import Predictions
from foldproof.tasks.subset import FoldSubset, Unit, iter_units
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list, suggest_name
lazy from foldproof.tasks.base import Task


class UnmatchedPrediction(NamedTuple):
    """One prediction, with as much as is known of where it belongs."""

    key: str
    """The id as the user wrote it. It may be a path, or the name that an export gave the file."""
    prediction: Any
    """The prediction, or a function that reads it."""
    fold: str | None = None
    seed: int = 0
    train_fingerprint: str | None = None


class PredictionKeys:
    """Finds the id and the fold that a prediction is for. `subsets` has each fold's scored part."""

    def __init__(self, subsets: Mapping[str, FoldSubset]) -> None:
        self.subsets = subsets
        self._samples = next(iter(subsets.values())).manifest.samples
        self._folds_of_id: dict[str, list[str]] = defaultdict(list)
        for fold, subset in subsets.items():
            for id_ in subset.units.index:
                self._folds_of_id[id_].append(fold)

    def id_of(self, key: object) -> str:
        """Return the id that `key` means, which may be an id, a path or an export's file name.

        A key that matches nothing is returned as it is, so that scoring can report it as extra.
        """
        text = str(key)
        if text in self._folds_of_id:
            return text
        unquoted = unquote(text)
        if unquoted in self._folds_of_id:
            return unquoted
        matches = self._id_finder.find(unquoted)
        if len(matches) == 1:
            return matches[0]
        stem = without_suffix(text.rpartition("/")[2])
        return self._id_of_exported_name.get(stem) or self._id_of_case(stem) or text

    def truths_of(self, task: Task, key: str) -> list[Any]:
        """Return the ground truth of `key` in each fold that needs a prediction for it."""
        id_ = self.id_of(key)
        folds = self._folds_of_id.get(id_, [])
        return [task.truth(self.subsets[fold], self._units_by_fold[fold][id_]) for fold in folds]

    def fold_named(self, name: str) -> str:
        """Return the fold that `name` means. Case does not matter, and "0" means "fold0"."""
        folds = {fold.casefold(): fold for fold in self.subsets}
        fold = folds.get(name.casefold()) or folds.get(f"fold{name}")
        if fold is None:
            raise InputError(f"Expected a fold, found '{name}'. {suggest_name(name, self.subsets)}")
        return fold

    def group_by_model(self, entries: Iterable[UnmatchedPrediction]) -> Iterator[Predictions]:
        """Yield the predictions of each model, which is one fold with one seed."""
        pairs_by_model: dict[tuple[str, int], list[tuple[str, Any]]] = defaultdict(list)
        fingerprints: dict[tuple[str, int], set[str | None]] = defaultdict(set)
        for entry in entries:
            id_ = self.id_of(entry.key)
            fold = self.fold_named(entry.fold) if entry.fold else self._only_fold_of(id_)
            pairs_by_model[fold, entry.seed].append((id_, entry.prediction))
            fingerprints[fold, entry.seed].add(entry.train_fingerprint)
        for (fold, seed), pairs in pairs_by_model.items():
            expected = self.subsets[fold].train_fingerprint
            fingerprint = _combine_fingerprints(fingerprints[fold, seed], expected)
            yield Predictions(fold, seed, fingerprint, pairs)

    def _id_of_case(self, name: str) -> str | None:
        """Return the sample whose file is `name`_0000, since nnU-Net drops that from its output."""
        matches = self._id_finder.find(f"{name}_0000")
        return matches[0] if len(matches) == 1 else None

    def _only_fold_of(self, id_: str) -> str:
        """Return the one fold that has this id. An unknown id goes to the first, as an extra."""
        folds = self._folds_of_id.get(id_, [])
        if len(folds) > 1:
            raise InputError(
                f"Expected the fold of each prediction, found none for {id_}, which is in "
                f"{format_list(folds)}. Add a `fold` column, or a folder for each fold."
            )
        return folds[0] if folds else next(iter(self.subsets))

    @cached_property
    def _units_by_fold(self) -> dict[str, dict[str, Unit]]:
        return {
            fold: {unit.key: unit for unit in iter_units(subset.units)}
            for fold, subset in self.subsets.items()
        }

    @cached_property
    def _id_finder(self) -> IdFinder:
        return IdFinder(zip(self._samples.sample_id, self._samples.rel_path, strict=True))

    @cached_property
    def _id_of_exported_name(self) -> dict[str, str]:
        return {
            name: id_ for id_, name in plain_file_names(self._samples.sample_id.tolist()).items()
        }


def _combine_fingerprints(fingerprints: set[str | None], expected: str) -> str | None:
    """Return one fingerprint for all of a model's predictions.

    A wrong one on any prediction gets them all refused, and a missing one leaves all unverified.
    """
    wrong = sorted(filter(None, fingerprints - {expected}))
    if wrong:
        return wrong[0]
    return None if None in fingerprints else expected
