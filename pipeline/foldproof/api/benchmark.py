"""A benchmark, for people who bring their own model."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from foldproof.api.fold import Fold
from foldproof.project import benchmark as internal
from foldproof.project.gate import require_checked_inputs
from foldproof.project.paths import Project
from foldproof.project.results.scoring import score_predictions
from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name


class Benchmark:
    def __init__(self, name: str, project: str | PathLike[str] = ".") -> None:
        # Absolute, so that changing folders later changes nothing.
        self._inner = internal.Benchmark(Project(Project.find(Path(project)).root.resolve()), name)
        self.name = name
        self.allowed_leaks: list[str] = require_checked_inputs(self._inner)
        self.task: str = self._inner.settings.task
        self.version: str = self._inner.split.version
        self.fingerprint: str = self._inner.split.fingerprint
        self.folds: list[Fold] = [Fold(self._inner, fold) for fold in self._inner.split.folds]

    def __repr__(self) -> str:
        return f"<Benchmark {self.name}: {self.task}, {self.version}, {len(self.folds)} folds>"

    def fold(self, name: str) -> Fold:
        folds = {fold.name: fold for fold in self.folds}
        if name not in folds:
            raise InputError(f"Expected a fold, found '{name}'. {suggest_name(name, folds)}")
        return folds[name]

    @property
    def samples(self) -> pd.DataFrame:
        return self._inner.manifest.samples_table()

    @property
    def domains(self) -> pd.DataFrame:
        return self._inner.manifest.domains.copy()

    @property
    def classes(self) -> pd.DataFrame:
        return self._inner.manifest.classes.copy()

    @property
    def links(self) -> pd.DataFrame:
        return self._inner.manifest.links.copy()

    @property
    def areas(self) -> pd.DataFrame | None:
        """The pixels of each class in each mask. None for a dataset without masks."""
        areas = self._inner.manifest.areas
        return None if areas is None else areas.copy()

    @property
    def boxes(self) -> pd.DataFrame | None:
        """Each box, in pixels. None for a dataset without boxes."""
        boxes = self._inner.manifest.boxes
        return None if boxes is None else boxes.copy()

    def score(
        self,
        predictions: Any,
        name: str | None = None,
        part: Literal["val", "test"] = "test",
        column: str | None = None,
    ) -> dict[str, Any]:
        """The metrics of some predictions, which a `name` also stores among the results.

        `predictions` is a CSV file or a folder; a DataFrame; a mapping of id to prediction, or of
        fold to such a mapping; or an iterable of what `Fold.predictions` gives. `column`
        names the column of a table that holds the predicted class.
        """
        return score_predictions(self._inner, predictions, name, part, column)
