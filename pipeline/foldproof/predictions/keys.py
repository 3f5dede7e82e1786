"""From the names that predictions come with to ids and folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from foldproof.errors import InputError
from foldproof.names import plain_names
from foldproof.predictions.model import Predictions
from foldproof.readers.ids import IdFinder, without_suffix
from foldproof.tasks.base import Task
from foldproof.tasks.exam import Exam
from foldproof.text import some_of, suggestion


class Loose(NamedTuple):
    """One prediction, with as much as is known of where it belongs."""

    key: str
    answer: Any
    fold: str | None = None
    seed: int = 0
    train_fingerprint: str | None = None


class Keys:
    def __init__(self, exams: Mapping[str, Exam]) -> None:
        self.exams = exams
        self._samples = next(iter(exams.values())).manifest.samples
        self._folds_of: dict[str, list[str]] = defaultdict(list)
        for name, exam in exams.items():
            for key in exam.units.index:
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
        return [task.truth(self.exams[fold], self._units[fold][key]) for fold in folds]

    @cached_property
    def _units(self) -> dict[str, dict[str, Any]]:
        return {
            name: {unit.Index: unit for unit in exam.units.itertuples()}
            for name, exam in self.exams.items()
        }

    def fold_named(self, name: str) -> str:
        names = {known.casefold(): known for known in self.exams}
        if (fold := names.get(name.casefold()) or names.get(f"fold{name}")) is None:
            raise InputError(f"Expected a fold, found '{name}'. {suggestion(name, self.exams)}")
        return fold

    def sorted_out(self, loose: Iterable[Loose]) -> Iterator[Predictions]:
        """The predictions of each model."""
        answers: dict[tuple[str, int], list[tuple[str, Any]]] = defaultdict(list)
        stamps: dict[tuple[str, int], set[str | None]] = defaultdict(set)
        for each in loose:
            key = self.id_of(each.key)
            model = (self.fold_named(each.fold) if each.fold else self._only_fold(key), each.seed)
            answers[model].append((key, each.answer))
            stamps[model].add(each.train_fingerprint)
        for model, pairs in answers.items():
            right = self.exams[model[0]].train_fingerprint
            # A wrong stamp on any prediction refuses them all, and a missing one unverifies them.
            wrong = sorted(filter(None, stamps[model] - {right}))
            yield Predictions(
                *model, wrong[0] if wrong else None if None in stamps[model] else right, pairs
            )

    def _only_fold(self, key: str) -> str:
        if len(folds := self._folds_of.get(key, [])) > 1:
            raise InputError(
                f"Expected the fold of each prediction, found none for {key}, which is in "
                f"{some_of(folds)}. Add a `fold` column, or a folder for each fold."
            )
        return (folds or list(self.exams))[0]

    @cached_property
    def _finder(self) -> IdFinder:
        return IdFinder(zip(self._samples.sample_id, self._samples.rel_path, strict=True))

    @cached_property
    def _exported(self) -> dict[str, str]:
        return {name: id_ for id_, name in plain_names(self._samples.sample_id.tolist()).items()}
