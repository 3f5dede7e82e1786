"""One fold of a benchmark as users see it: its ids, its datasets, and its predictions."""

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
from foldproof.tasks.predictions.stamped import Predictions
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, Part
from foldproof.utils.text import suggest_name
lazy from foldproof.api.episodes import episode_dataset
lazy from foldproof.api.samples import SampleDataset


class Fold:
    """One division of the dataset into three parts: "train", "val" and "test".

    Get folds from `Benchmark.folds`, and train a separate model on each.

    Attributes:
        name: The fold's name.
        train_fingerprint: The hash of its training and validation parts.
        classes: The dataset's class names, in the order of the class ids that targets hold.
        base_classes: In a few-shot fold, the classes that it trains on. In re-identification, the
            people that it trains on, in the order of their targets. Otherwise `classes`.
        test_classes: In a few-shot fold, the classes that it tests on. Otherwise `classes`.
        after: In a domain-incremental split, the name of the step before, whose model this fold
            goes on training. Otherwise None.
    """

    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self._benchmark = benchmark
        fold = benchmark.split.folds[name]
        self.name = name
        self.train_fingerprint: str = benchmark.split.train_fingerprint(name)
        self.after: str | None = fold.previous_fold
        self.classes: list[str] = list(benchmark.manifest.class_ids)
        self.base_classes: list[str] = list(self.classes)
        self.test_classes: list[str] = list(self.classes)
        if fold.episodes:
            self.base_classes = list(fold.episodes.classes["train"])
            self.test_classes = list(fold.episodes.classes["test"])
        if fold.queries:
            self.base_classes = benchmark.subset(name, "train").training_classes

    def __repr__(self) -> str:
        return f"<Fold {self.name}: {self._benchmark.split.folds[self.name].counts}>"

    def ids(self, part: Part) -> list[str]:
        """Return the ids of the samples in the "train", "val" or "test" part."""
        return list(self._subset(part).ids)

    def queries(self, part: Literal["val", "test"] = "test") -> list[str]:
        """Return the ids of the re-identification queries. The rest of the part is the gallery."""
        return sorted(self._subset(part).queries)

    def domains(self, part: Part = "train") -> list[str]:
        """Return the names of the domains that have samples in this part."""
        return sorted(set(self._benchmark.domains[self.ids(part)]))

    def episodes(self, part: Literal["val", "test"] = "test") -> pd.DataFrame:
        """Return a row for each frozen episode of a few-shot benchmark.

        The columns are `episode_id`, `shots`, `episode_seed`, `classes`, `query` and `supports`.
        The last two hold sample ids, with the supports listed class by class.
        """
        subset = self._subset(part)
        if subset.fold.episodes is None or part not in subset.episode_plan.drawn:
            raise InputError(
                f"Expected the val or test part of a few-shot benchmark, found the {part} part of "
                f"a {self._benchmark.settings.task} benchmark. Use `ids` or `dataset`."
            )
        return subset.episode_table()

    @cached_property
    def statistics(self) -> Statistics:
        """The `mean` and `std` of the training part alone, for normalising inputs without a leak.

        For images they are of red, green and blue, from 0 to 1. For signals and volumes they are
        of each channel, and for rows of a table they are of each value.
        """
        files = self._benchmark.raw_files(self.ids("train"))
        return self._benchmark.manifest.modality.statistics(files, self._benchmark.project.store)

    def dataset(
        self,
        part: Part,
        transform: Callable[..., Any] | None = None,
        *,
        domain: str | None = None,
        size: int | None = None,
        **episode_options: Any,
    ) -> Dataset[dict[str, Any]]:
        """Return a torch Dataset of the part's samples, or of its few-shot episodes.

        Each item is a dict with `input`, `target`, `sample_id`, `domain` and `group`. An image is
        [3, H, W], from 0 to 1, and its original height and width are in `size`. The target is a
        class id; or [H, W] class ids, with 255 for pixels to ignore; or a dict with `boxes` and
        `labels`. Each file is verified against the manifest.

        `transform` takes and returns a PIL image, or whatever else a sample is. With masks or
        boxes, it takes the image and the target, and returns both. A PIL image that it returns
        becomes a tensor. For DataLoader workers it must be picklable.

        `domain` keeps only that domain's samples. `size` resizes each image to a square of that
        side; without it, images of different sizes cannot share a batch.

        In a few-shot benchmark, an item also has `episode_id` and `support_input`, with
        `support_target` and `class_id` for segmentation or `class_ids` for classification. Images
        have ImageNet's normalisation, and `size` is 224 by default. The "val" and "test" episodes
        are frozen, and the "train" episodes are random. Episodes take these options:

        - `shots`: the number of supports for each class; by default the split's fewest.
        - `length` ("train" only): the number of episodes; 10,000 by default.
        - `seed` ("train" only): decides the episodes. Use another for each epoch.
        - `augment` ("train" only): False only resizes.
        - `rotate` ("train" only): the largest rotation, in degrees; 0 by default.
        """
        subset = self._subset(part)
        if domain is not None and domain not in self.domains(part):
            raise InputError(
                f"Fold {self.name}: expected a domain of the {part} part, found '{domain}'. "
                + suggest_name(domain, self.domains(part))
            )
        if subset.fold.episodes:
            return episode_dataset(
                self._benchmark, subset, transform, domain, size, **episode_options
            )
        if episode_options:
            raise TypeError(f"only episodes take {', '.join(episode_options)}")
        return SampleDataset(self._benchmark, subset, transform, domain, size)

    def predictions(
        self, answers: Mapping[str, Any] | Iterable[tuple[str, Any]], seed: int = 0
    ) -> Predictions:
        """Stamp predictions as those of a model trained on this fold, for `Benchmark.score`.

        `answers` is a mapping from sample id or episode id to prediction, or an iterable of such
        pairs. A generator is read only as it is scored, so no mask needs to be kept or written.
        `seed` tells apart several training runs on one fold, whose scores are averaged.
        """
        pairs = answers.items() if isinstance(answers, Mapping | pd.Series) else answers
        return Predictions(self.name, seed, self.train_fingerprint, pairs)

    def save_predictions(
        self,
        folder: str | PathLike[str],
        answers: Mapping[str, Any] | Iterable[tuple[str, Any]],
        seed: int = 0,
        part: Literal["val", "test"] = "test",
    ) -> Path:
        """Write predictions for `part`, stamped with this fold's `train_fingerprint`.

        `answers` and `seed` are as for `predictions`. The files go into `folder/<fold>`, or
        `folder/seed<N>/<fold>` for a seed other than 0, and that path is returned. Save every
        fold into one `folder`, then pass it to `Benchmark.score` or to `foldproof score`.

        Earlier predictions there are replaced, but other files raise an `InputError`. So do
        incomplete or malformed predictions, and nothing is then kept. If `folder` is new, git
        ignores it.
        """
        subset = self._subset(part)
        predictions = self.predictions(answers, seed)
        return save_predictions(self._benchmark, subset, predictions, Path(folder))

    def _subset(self, part: Part) -> FoldSubset:
        if part not in PARTS:
            raise InputError(f"Expected a part, found '{part}'. {suggest_name(part, PARTS)}")
        return self._benchmark.subset(self.name, part)
