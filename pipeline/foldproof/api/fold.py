"""One fold of a benchmark."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
lazy from torch.utils.data import Dataset

from foldproof.benchmark import Benchmark
from foldproof.cache.contents import moments
from foldproof.cache.inputs import Colours, Statistics
from foldproof.errors import InputError
from foldproof.parts import PARTS, Part
from foldproof.predictions.model import Predictions
from foldproof.predictions.saving import save_predictions
from foldproof.tasks.exam import Exam
from foldproof.text import suggestion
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
            self.base_classes = benchmark.exam(name, "train").training_classes
        self.test_classes: list[str] = list(episodes.classes["test"] if episodes else self.classes)

    def __repr__(self) -> str:
        return f"<Fold {self.name}: {self._benchmark.split.folds[self.name].counts}>"

    def ids(self, part: Part) -> list[str]:
        return list(self._exam(part).ids)

    def queries(self, part: Literal["val", "test"] = "test") -> list[str]:
        """In re-identification. The rest of the part is its gallery."""
        return sorted(self._exam(part).queries)

    def domains(self, part: Part = "train") -> list[str]:
        return sorted(set(self._benchmark.domains[self.ids(part)]))

    def episodes(self, part: Literal["val", "test"] = "test") -> pd.DataFrame:
        """A row for each frozen episode, with the ids of its query and supports."""
        exam = self._exam(part)
        if exam.fold.episodes is None or part not in exam.plan.drawn:
            raise InputError(
                f"Expected the val or test part of a few-shot benchmark, found the {part} part of "
                f"a {self._benchmark.settings.task} benchmark. Use `ids` or `dataset`."
            )
        return exam.episode_table()

    @cached_property
    def statistics(self) -> Statistics:
        """`mean` and `std` of red, green and blue, from 0 to 1, in the training images alone.

        For signals and volumes they are of each channel, and for rows of each value.
        """
        files, manifest = self._benchmark.raw_files(self.ids("train")), self._benchmark.manifest
        if manifest.medium_name != "image":
            return moments(map(manifest.medium.load, files), manifest.medium.noun)
        (colours := Colours(self._benchmark.project.store)).prepare(files)
        return colours.statistics([file.sha for file in files])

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
        exam = self._exam(part)
        if domain is not None and domain not in (known := self.domains(part)):
            raise InputError(
                f"Fold {self.name}: expected a domain of the {part} part, found '{domain}'. "
                + suggestion(domain, known)
            )
        if exam.fold.episodes:
            return episode_dataset(
                self._benchmark, exam, transform, domain, size, **episode_options
            )
        if episode_options:
            raise TypeError(f"only episodes take {', '.join(episode_options)}")
        return SampleDataset(self._benchmark, exam, transform, domain, size)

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
        exam, stamped = self._exam(part), self.predictions(answers, seed)
        return save_predictions(self._benchmark, exam, stamped, Path(folder))

    def _exam(self, part: Part) -> Exam:
        if part not in PARTS:
            raise InputError(f"Expected a part, found '{part}'. {suggestion(part, PARTS)}")
        return self._benchmark.exam(self.name, part)
