"""The `Benchmark` that `foldproof.load` returns, for people who bring their own model."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from foldproof.api.fold import Fold
from foldproof.project.benchmark import Benchmark as ProjectBenchmark
from foldproof.project.gate import require_checked_inputs
from foldproof.project.paths import Project
from foldproof.project.results.scoring import score_predictions
from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name


class Benchmark:
    """A dataset with a task and a frozen, checked split. Get one from `foldproof.load`.

    Train one model on each of its `folds`, and pass the predictions of all of them to `score`:

        benchmark = foldproof.load("demo")
        for fold in benchmark.folds:
            model = train(fold.dataset("train"), fold.dataset("val"))
            fold.save_predictions("predictions", predict(model, fold.dataset("test")))
        metrics = benchmark.score("predictions", name="my-model")

    Attributes:
        name: The benchmark's name in params.yaml.
        task: The name of its task, such as "classification".
        version: The version of its split, such as "v1".
        fingerprint: The hash of its split.
        allowed_leaks: The codes of the leaks that the split has and `split.allow` permits.
        folds: Every `Fold` of the split.
    """

    def __init__(self, name: str, project: str | PathLike[str] = ".") -> None:
        """Open the benchmark `name`. `project` is the project's folder, or any folder inside it.

        A split that has not passed a check of the current inputs is refused: run `dvc repro`.
        """
        # Absolute, so that changing folders later changes nothing.
        root = Project.find(Path(project)).root.resolve()
        self._benchmark = ProjectBenchmark(Project(root), name)
        self.name = name
        self.allowed_leaks: list[str] = require_checked_inputs(self._benchmark)
        self.task: str = self._benchmark.settings.task
        split = self._benchmark.split
        self.version: str = split.version
        self.fingerprint: str = split.fingerprint
        self.folds: list[Fold] = [Fold(self._benchmark, fold) for fold in split.folds]

    def __repr__(self) -> str:
        return f"<Benchmark {self.name}: {self.task}, {self.version}, {len(self.folds)} folds>"

    def fold(self, name: str) -> Fold:
        """Return the fold with this name, or raise an `InputError`."""
        folds = {fold.name: fold for fold in self.folds}
        if name not in folds:
            raise InputError(f"Expected a fold, found '{name}'. {suggest_name(name, folds)}")
        return folds[name]

    @property
    def samples(self) -> pd.DataFrame:
        """The manifest's table of samples, with each one's id, file, class, domain and group."""
        return self._benchmark.manifest.samples_table()

    @property
    def domains(self) -> pd.DataFrame:
        """The manifest's table of domains, such as the dataset's hospitals or cameras."""
        return self._benchmark.manifest.domains.copy()

    @property
    def classes(self) -> pd.DataFrame:
        """The manifest's table of classes, with each one's id and name."""
        return self._benchmark.manifest.classes.copy()

    @property
    def links(self) -> pd.DataFrame:
        """The manifest's table of linked pairs of samples, such as copies and near copies."""
        return self._benchmark.manifest.links.copy()

    @property
    def areas(self) -> pd.DataFrame | None:
        """The number of pixels of each class in each mask. None for a dataset without masks."""
        areas = self._benchmark.manifest.areas
        return None if areas is None else areas.copy()

    @property
    def boxes(self) -> pd.DataFrame | None:
        """Each box, with its sample, class and corners in pixels. None without boxes."""
        boxes = self._benchmark.manifest.boxes
        return None if boxes is None else boxes.copy()

    def score(
        self,
        predictions: Any,
        name: str | None = None,
        part: Literal["val", "test"] = "test",
        column: str | None = None,
    ) -> dict[str, Any]:
        """Score predictions for every fold, and return the metrics as a dict.

        The main score is `metrics["headline"]["value"]`, beside `ci_low` and `ci_high`.

        `predictions` must hold exactly one prediction for each id in each fold's `part`. It may be:

        - the path of a file or a folder, such as the one given to `Fold.save_predictions`;
        - a DataFrame with a `sample_id` or an `episode_id` column;
        - a mapping from id to prediction, or from fold name to such a mapping;
        - an iterable of what `Fold.predictions` returns.

        With a `name`, the result and its report are also stored in metrics/<benchmark>/results/.
        Score the "val" `part` while you tune a model. `column` names the column of a table that
        holds the predicted class, or a pattern for its columns of scores, such as "score_{class}".

        The result is "verified" if every prediction is stamped with its fold's `train_fingerprint`,
        as `Fold.predictions` and `Fold.save_predictions` do. A wrong stamp raises a `CheckError`.
        Missing, extra, repeated or malformed predictions raise an `InputError`.
        """
        return score_predictions(self._benchmark, predictions, name, part, column)
