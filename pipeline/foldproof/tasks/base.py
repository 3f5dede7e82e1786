"""What the stages need of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from foldproof.baselines.settings import ModelSettings
from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.metrics.bootstrap import interval
from foldproof.metrics.summary import standard_error_over_seeds
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.settings import Settings

ROW_KEYS = ["fold", "seed", "sample_id", "domain", "group"]
# The headline of some rows, given how often each of them counts.
Statistic = Callable[[np.ndarray], float]


class ReportCase(NamedTuple):
    """A sample for the report to show, with anything to draw on its picture."""

    sample_id: str
    caption: str
    overlay: Overlay | None = None


@dataclass(frozen=True)
class TaskResult:
    """`metrics` joins metrics/<benchmark>.json; the tables are written beside it."""

    metrics: dict[str, Any]
    rows: pd.DataFrame
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    # Pairs of `actual` and `predicted`, or a drawing as SVG.
    plots: Mapping[str, pd.DataFrame | str] = field(default_factory=dict)
    cases: dict[str, list[ReportCase]] = field(default_factory=dict)


def as_array(given: Any) -> np.ndarray:
    """A tensor may be on a GPU, carry gradients, or be of a type that numpy lacks."""
    if hasattr(given, "detach"):
        given = (given.float() if given.is_floating_point() else given).detach().cpu()
    return np.asarray(given)


class NoScoringSettings(Settings):
    """The `scoring` section of a task that leaves no choice."""


class Task(ABC):
    """An answer is a prediction in its natural form; an output is what a baseline's network gives.

    A `unit` is a row of `FoldSubset.units`.
    """

    metric: ClassVar[str]
    # The first that reads the dataset's medium is the default.
    models: ClassVar[tuple[type[ModelSettings], ...]] = ()
    scoring_settings: ClassVar[type[Settings]] = NoScoringSettings
    # What a dataset must be labelled with, and made of if the task cannot take every medium.
    annotation_names: ClassVar[tuple[str, ...]] = ("classes",)
    modality: ClassVar[str | None] = None
    # What a row of its scores is, as a protocol's `unit`.
    unit: ClassVar[str] = "sample"
    # How its answers lie on disk: the default is NumPy's files.
    prediction_format: ClassVar[type[PredictionFormat]] = PredictionFormat
    # The columns of its scores.csv that hold text, beside the ids.
    text_columns: ClassVar[tuple[str, ...]] = ()

    def __init__(self, scoring: Any) -> None:
        self.scoring = scoring

    @property
    def has_mask_target(self) -> bool:
        return self.annotation_names == ("masks",)

    @classmethod
    def supports(cls, target: str, modality: str) -> bool:
        return target in cls.annotation_names and cls.modality in (None, modality)

    @classmethod
    def default_model(cls, modality: str) -> str:
        able = (
            each.model_fields["model"].default for each in cls.models if each.modality == modality
        )
        return next(able, "none")

    @classmethod
    def validate_protocol(cls, name: str, protocol: Any) -> None:
        """Raise a `ValueError` if the task called `name` cannot use this `split` section."""
        return

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        """Return the lines that the terminal shows below the headline, for this task alone."""
        return []

    def require_usable(self, manifest: Manifest) -> None:
        """Stop if a dataset that suits this task lacks something that it needs."""
        return

    def classes(self, subset: FoldSubset) -> list[str]:
        """What a model of this fold learns."""
        return list(subset.manifest.class_ids)

    def training_targets(self, subset: FoldSubset, side: int) -> np.ndarray:
        """For each sample of the part. `side` is that of a target that is a picture.

        Only a task with a baseline needs this and `answer`.
        """
        raise NotImplementedError

    def item_targets(self, subset: FoldSubset, sample_id: str) -> dict[str, Any]:
        """What an item of a user's dataset holds of the truth, unless that is a mask."""
        return {"target": subset.samples[sample_id].class_id}

    def tuned(self, outputs: Callable[[], Iterable[Any]], val: FoldSubset) -> dict[str, Any]:
        """Whatever is chosen on validation after training, from its units and their outputs."""
        return {}

    def answer(
        self, subset: FoldSubset, unit: Any, output: np.ndarray, known: dict[str, Any]
    ) -> Any:
        """`known` holds the model's `classes`, and what `tuned` gave."""
        raise NotImplementedError

    @abstractmethod
    def truth(self, subset: FoldSubset, unit: Any) -> Any:
        """The perfect answer."""

    @abstractmethod
    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> Any:
        """The answer that a prediction in any allowed form means. Other forms are refused."""

    def row(self, subset: FoldSubset, unit: Any, answer: Any) -> dict[str, Any]:
        raise NotImplementedError

    def rows(
        self, subset: FoldSubset, answers: Iterable[tuple[Any, Any]]
    ) -> dict[str, dict[str, Any]]:
        """By key, for the units that are scored. In place of `row`, where answers interact."""
        return {unit.Index: self.row(subset, unit, answer) for unit, answer in answers}

    @abstractmethod
    def statistic(self, rows: pd.DataFrame) -> Statistic:
        """It uses only the columns that scores.csv keeps."""

    @abstractmethod
    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        """From the rows of every fold and seed, each with the `ROW_KEYS` added."""

    def score(self, rows: pd.DataFrame) -> float:
        return self.statistic(rows)(np.ones(len(rows)))

    def strata(self, rows: pd.DataFrame) -> pd.Series:
        """Within what groups are resampled."""
        return rows.domain

    def limits(self, rows: pd.DataFrame) -> dict[str, float | None]:
        low, high = interval(rows.group, self.strata(rows), self.statistic(rows)) or (None, None)
        return {"ci_low": low, "ci_high": high}

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows

    def headline(self, rows: pd.DataFrame) -> dict[str, Any]:
        rows = self.headline_rows(rows)
        figures = {"metric": self.metric, "value": self.score(rows), **self.limits(rows)}
        return figures | standard_error_over_seeds(
            [self.score(run) for _, run in rows.groupby("seed")]
        )
