"""The interface that every task implements, and the result that it returns.

A *unit* is one thing to predict: a sample, or an episode in a few-shot task. Scoring has 3 steps:

1. `parse_prediction` validates a unit's prediction, and brings it into one standard form.
2. `score_unit` compares it with the ground truth, and returns a *row* of named values.
3. `aggregate` turns a DataFrame of the rows of all folds and seeds into a `TaskResult`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from foldproof.baselines.settings import ModelSettings
from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities import read_as
from foldproof.metrics.bootstrap import interval
from foldproof.metrics.summary import standard_error_over_seeds
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.subset import FoldSubset, Unit, UnitPredictions
from foldproof.utils.settings import Settings

# The columns that say where a row comes from. They are added to what `score_unit` returns.
ROW_KEYS = ["fold", "seed", "sample_id", "domain", "group"]

# One unit's scores, by column name.
type ScoreRow = dict[str, Any]
# Computes the headline metric from a weight for each row: how often a bootstrap drew that row.
type Statistic = Callable[[np.ndarray], float]
# Runs a baseline's network on one part of a fold, and gives each unit with the network's output.
type RunNetwork = Callable[[], Iterable[tuple[Unit, np.ndarray]]]


class ReportCase(NamedTuple):
    """A sample for the report to show, with anything to draw on its picture."""

    sample_id: str
    caption: str
    overlay: Overlay | None = None


@dataclass(frozen=True)
class TaskResult:
    """Everything that is stored and reported about one set of predictions."""

    metrics: dict[str, Any]
    """The sections to add to the metrics file. `headline` comes from `Task.headline`."""
    rows: pd.DataFrame
    """The content of scores.csv: the `ROW_KEYS`, and every column that `Task.statistic` reads."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Further tables, by file name."""
    plots: Mapping[str, pd.DataFrame | str] = field(default_factory=dict)
    """By file name: the `actual` and `predicted` columns of a confusion matrix, or SVG text."""
    cases: dict[str, list[ReportCase]] = field(default_factory=dict)
    """The samples that the report shows, by heading."""


class NoScoringSettings(Settings):
    """This task has no scoring choices."""


class Task(ABC):
    """Defines what a model predicts, and how its predictions are scored.

    A new task must set `metric`, and implement `truth`, `parse_prediction`, `score_unit` (or
    `score_units`), `statistic` and `aggregate`. A task that lists baselines in `models` must also
    implement `training_targets` and `prediction_from_output`. Everything else has a default.
    """

    metric: ClassVar[str]
    """The name of the headline metric. The ground truth must score exactly 1 in it."""
    annotation_names: ClassVar[tuple[str, ...]] = ("classes",)
    """The kinds of annotation that the task can use. A dataset must have one of them."""
    modality: ClassVar[str | None] = None
    """The modality that a dataset must have, or None if any will do."""
    scored_unit: ClassVar[str] = "sample"
    """What gets a row: "sample", "query" or "episode". The protocol must score the same."""
    scoring_settings: ClassVar[type[Settings]] = NoScoringSettings
    """The keys of the benchmark's `scoring` section. Their values are in `self.scoring`."""
    prediction_format: ClassVar[type[PredictionFormat]] = PredictionFormat
    """How predictions are read from files and saved. The default is NumPy's files."""
    text_columns: ClassVar[tuple[str, ...]] = ()
    """The columns of scores.csv that hold text, apart from the ids. The others hold numbers."""
    models: ClassVar[tuple[type[ModelSettings], ...]] = ()
    """The settings of its baselines. The first that reads the dataset's modality is the default."""

    def __init__(self, scoring: Any) -> None:
        self.scoring = scoring

    # What the task is, and which datasets and splits it can use

    @classmethod
    def supports(cls, annotation: str, modality: str) -> bool:
        """Return whether the task can take a dataset with this annotation and modality."""
        return annotation in cls.annotation_names and cls.modality in (None, read_as(modality))

    @classmethod
    def validate_protocol(cls, name: str, protocol: Any) -> None:
        """Raise a `ValueError` if the task called `name` cannot use this `split` section."""
        return

    def require_usable(self, manifest: Manifest) -> None:
        """Raise an `InputError` if a supported dataset lacks something that the task needs."""
        return

    @property
    def has_mask_target(self) -> bool:
        """Whether a sample's target is its mask."""
        return self.annotation_names == ("masks",)

    def classes(self, subset: FoldSubset) -> list[str]:
        """Return the names of the classes that a model of this fold learns."""
        return list(subset.manifest.class_ids)

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """Return the ground truth's keys of an item of `Fold.dataset`.

        In a task with a mask target, the dataset replaces `target` with the mask.
        """
        return {"target": subset.samples[sample_id].class_id}

    # Parsing and scoring predictions

    @abstractmethod
    def truth(self, subset: FoldSubset, unit: Unit) -> Any:
        """Return the perfect prediction, in a form that `parse_prediction` accepts."""

    @abstractmethod
    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> Any:
        """Convert a prediction in any accepted form into the form that is scored and saved.

        Raise an `InputError` for any other form, starting with `subset.name_of(unit)`.
        """

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: Any) -> ScoreRow:
        """Compare one parsed prediction with the ground truth, and return its row."""
        raise NotImplementedError

    def score_units(self, subset: FoldSubset, predictions: UnitPredictions) -> dict[str, ScoreRow]:
        """Return the rows of one model's parsed predictions, by `Unit.key`.

        Override this if predictions depend on each other. A unit may then go without a row.
        """
        return {
            unit.key: self.score_unit(subset, unit, prediction) for unit, prediction in predictions
        }

    # From rows to metrics

    @abstractmethod
    def statistic(self, rows: pd.DataFrame) -> Statistic:
        """Return a function that computes the headline metric from a weight for each row.

        It may read only the columns that scores.csv keeps, since `compare` calls it on that file.
        """

    @abstractmethod
    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        """Compute the result from the rows of every fold and seed, which have the `ROW_KEYS`."""

    def score(self, rows: pd.DataFrame) -> float:
        """Return the headline metric of `rows`, each of which counts once."""
        return self.statistic(rows)(np.ones(len(rows)))

    def strata(self, rows: pd.DataFrame) -> pd.Series:
        """Return each row's stratum. The bootstrap resamples groups within each stratum."""
        return rows.domain

    def confidence_interval(self, rows: pd.DataFrame) -> dict[str, float | None]:
        """Return the 95% interval of `score`. Its limits are None if there are too few groups."""
        low, high = interval(rows.group, self.strata(rows), self.statistic(rows)) or (None, None)
        return {"ci_low": low, "ci_high": high}

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that count towards the headline metric."""
        return rows

    def headline(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Return the metrics' `headline` section: the score, its interval and its seeds' error."""
        rows = self.headline_rows(rows)
        return {
            "metric": self.metric,
            "value": self.score(rows),
            **self.confidence_interval(rows),
            **standard_error_over_seeds([self.score(run) for _, run in rows.groupby("seed")]),
        }

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        """Return the lines that the terminal shows below the headline, for this task alone."""
        return []

    # Only for a task with a baseline

    @classmethod
    def default_model(cls, modality: str) -> str:
        """Return the name of the first baseline that reads `modality`, or "none"."""
        for model in cls.models:
            if model.modality == read_as(modality):
                return model.model_fields["model"].default
        return "none"

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """Return the target of each of `subset.ids`. Masks are resized to `side` by `side`."""
        raise NotImplementedError

    def tune_on_validation(self, run_network: RunNetwork, val: FoldSubset) -> dict[str, Any]:
        """Return the values that are chosen on the validation part after training, by name.

        They are passed to `prediction_from_output`, and added to each row as columns.
        """
        return {}

    def prediction_from_output(
        self, subset: FoldSubset, unit: Unit, output: np.ndarray, fitted: dict[str, Any]
    ) -> Any:
        """Convert the raw output of a baseline's network into a prediction.

        `fitted` holds the `classes` that the network learnt, and what `tune_on_validation` chose.
        """
        raise NotImplementedError
