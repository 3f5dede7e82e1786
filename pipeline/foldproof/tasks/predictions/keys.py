"""From the names that predictions come with to ids and folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from foldproof.data.names import plain_names
from foldproof.data.readers.ids import IdFinder, without_suffix
from foldproof.tasks.predictions.model import Predictions
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list, suggest_name
lazy from foldproof.tasks.base import Task


class UnmatchedPrediction(NamedTuple):
    """One prediction, with as much as is known of where it belongs."""

    key: str
    answer: Any
    fold: str | None = None
    seed: int = 0
    train_fingerprint: str | None = None


class PredictionKeys:
    def __init__(self, subsets: Mapping[str, FoldSubset]) -> None:
        self.subsets = subsets
        self._samples = next(iter(subsets.values())).manifest.samples
        self._folds_of: dict[str, list[str]] = defaultdict(list)
        for name, subset in subsets.items():
            for key in subset.units.index:
                self._folds_of[key].append(name)

    def id_of(self, written: object) -> str:
        """An id, a path or an export's name for it. What fits none is left for marking to name."""
        if (text := str(written)) in self._folds_of:
            return text
        if (unquoted := unquote(text)) in self._folds_of:
            return unquoted
        found = self._finder.find(unquoted)
        exported = self._exported.get(without_suffix(text.rpartition("/")[2]))
        return found[0] if len(found) == 1 else exported or text

    def truths_of(self, task: Task, written: str) -> list[Any]:
        """The perfect answer for a key, in each fold that asks for it."""
        key = self.id_of(written)
        folds = self._folds_of.get(key, [])
        return [task.truth(self.subsets[fold], self._units[fold][key]) for fold in folds]

    @cached_property
    def _units(self) -> dict[str, dict[str, Any]]:
        return {
            name: {unit.Index: unit for unit in subset.units.itertuples()}
            for name, subset in self.subsets.items()
        }

    def fold_named(self, name: str) -> str:
        names = {known.casefold(): known for known in self.subsets}
        if (fold := names.get(name.casefold()) or names.get(f"fold{name}")) is None:
            raise InputError(f"Expected a fold, found '{name}'. {suggest_name(name, self.subsets)}")
        return fold

    def group_by_model(self, loose: Iterable[UnmatchedPrediction]) -> Iterator[Predictions]:
        """The predictions of each model."""
        answers: dict[tuple[str, int], list[tuple[str, Any]]] = defaultdict(list)
        stamps: dict[tuple[str, int], set[str | None]] = defaultdict(set)
        for each in loose:
            key = self.id_of(each.key)
            model = (self.fold_named(each.fold) if each.fold else self._only_fold(key), each.seed)
            answers[model].append((key, each.answer))
            stamps[model].add(each.train_fingerprint)
        for model, pairs in answers.items():
            right = self.subsets[model[0]].train_fingerprint
            # A wrong stamp on any prediction refuses them all, and a missing one unverifies them.
            wrong = sorted(filter(None, stamps[model] - {right}))
            yield Predictions(
                *model, wrong[0] if wrong else None if None in stamps[model] else right, pairs
            )

    def _only_fold(self, key: str) -> str:
        if len(folds := self._folds_of.get(key, [])) > 1:
            raise InputError(
                f"Expected the fold of each prediction, found none for {key}, which is in "
                f"{format_list(folds)}. Add a `fold` column, or a folder for each fold."
            )
        return (folds or list(self.subsets))[0]

    @cached_property
    def _finder(self) -> IdFinder:
        return IdFinder(zip(self._samples.sample_id, self._samples.rel_path, strict=True))

    @cached_property
    def _exported(self) -> dict[str, str]:
        return {name: id_ for id_, name in plain_names(self._samples.sample_id.tolist()).items()}
