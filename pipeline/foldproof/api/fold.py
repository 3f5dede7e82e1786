"""One fold of a benchmark."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
lazy from torch.utils.data import Dataset

from foldproof.data.inputs import Statistics
from foldproof.project.benchmark import Benchmark
from foldproof.project.results.saving import save_predictions
from foldproof.tasks.predictions.model import Predictions
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, Part
from foldproof.utils.text import suggest_name
lazy from foldproof.api.episodes import episode_dataset
lazy from foldproof.api.samples import SampleDataset

Answers = Mapping[str, Any] | Iterable[tuple[str, Any]]


class Fold:
    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self._benchmark, self.name = benchmark, name
        self.train_fingerprint: str = benchmark.split.train_fingerprint(name)
        # In the order of their ids, which is what targets hold.
        self.classes: list[str] = list(benchmark.manifest.class_ids)
        # In a domain-incremental split, the fold whose model this one goes on from.
        self.after: str | None = benchmark.split.folds[name].role.get("after")
        episodes = benchmark.split.folds[name].episodes
        self.base_classes: list[str] = list(episodes.classes["train"] if episodes else self.classes)
        if benchmark.split.folds[name].queries:
            self.base_classes = benchmark.subset(name, "train").training_classes
        self.test_classes: list[str] = list(episodes.classes["test"] if episodes else self.classes)

    def __repr__(self) -> str:
        return f"<Fold {self.name}: {self._benchmark.split.folds[self.name].counts}>"

    def ids(self, part: Part) -> list[str]:
        return list(self._subset(part).ids)

    def queries(self, part: Literal["val", "test"] = "test") -> list[str]:
        """In re-identification. The rest of the part is its gallery."""
        return sorted(self._subset(part).queries)

    def domains(self, part: Part = "train") -> list[str]:
        return sorted(set(self._benchmark.domains[self.ids(part)]))

    def episodes(self, part: Literal["val", "test"] = "test") -> pd.DataFrame:
        """A row for each frozen episode, with the ids of its query and supports."""
        subset = self._subset(part)
        if subset.fold.episodes is None or part not in subset.episode_plan.drawn:
            raise InputError(
                f"Expected the val or test part of a few-shot benchmark, found the {part} part of "
                f"a {self._benchmark.settings.task} benchmark. Use `ids` or `dataset`."
            )
        return subset.episode_table()

    @cached_property
    def statistics(self) -> Statistics:
        """`mean` and `std` of red, green and blue, from 0 to 1, in the training images alone.

        For signals and volumes they are of each channel, and for rows of each value.
        """
        files, manifest = self._benchmark.raw_files(self.ids("train")), self._benchmark.manifest
        return manifest.modality.statistics(files, self._benchmark.project.store)

    def dataset(
        self,
        part: Part,
        transform: Callable[..., Any] | None = None,
        *,
        domain: str | None = None,
        size: int | None = None,
        **episode_options: Any,
    ) -> Dataset[dict[str, Any]]:
        """The part's samples, or its episodes, as dicts. `size` makes every image that square.

        `transform` takes a PIL image; with masks, it takes and returns the image and its mask.
        Episodes take `shots`, and for training `length`, `seed`, `augment` and `rotate`.
        """
        subset = self._subset(part)
        if domain is not None and domain not in (known := self.domains(part)):
            raise InputError(
                f"Fold {self.name}: expected a domain of the {part} part, found '{domain}'. "
                + suggest_name(domain, known)
            )
        if subset.fold.episodes:
            return episode_dataset(
                self._benchmark, subset, transform, domain, size, **episode_options
            )
        if episode_options:
            raise TypeError(f"only episodes take {', '.join(episode_options)}")
        return SampleDataset(self._benchmark, subset, transform, domain, size)

    def predictions(self, answers: Answers, seed: int = 0) -> Predictions:
        """Stamp ids and their predictions as this fold's, for `Benchmark.score`.

        A generator is read only as it is scored, so no mask needs to be kept or written.
        """
        pairs = answers.items() if isinstance(answers, Mapping | pd.Series) else answers
        return Predictions(self.name, seed, self.train_fingerprint, pairs)

    def save_predictions(
        self,
        folder: str | PathLike[str],
        answers: Answers,
        seed: int = 0,
        part: Literal["val", "test"] = "test",
    ) -> Path:
        """Write them, stamped, into a folder of their own below `folder`, and return that."""
        subset, stamped = self._subset(part), self.predictions(answers, seed)
        return save_predictions(self._benchmark, subset, stamped, Path(folder))

    def _subset(self, part: Part) -> FoldSubset:
        if part not in PARTS:
            raise InputError(f"Expected a part, found '{part}'. {suggest_name(part, PARTS)}")
        return self._benchmark.subset(self.name, part)
