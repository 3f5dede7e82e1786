"""What a leak added to a score, as the terminal, findings.json and a page show it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldproof.audit.price.inflation import Estimate
from foldproof.metrics.summary import rounded
from foldproof.utils.text import format_count, format_list

LIMITS = (
    "This compares samples and retrains nothing: leaked ones may be easier or harder for other "
    "reasons, so a figure near or below zero does not show that the leak is harmless."
)

_METRIC_NAMES = {"map": "mAP", "miou": "mIoU", "dice": "Dice"}


@dataclass(frozen=True)
class LeakPrice:
    """One model's score on all, the leaked and the clean test samples, and the leak's effect."""

    task: str
    metric: str
    scores: dict[str, Estimate]
    """The score on `all`, the `leaked` and the `clean` samples."""
    inflation: Estimate
    """The score on all samples minus that on the clean ones."""
    adjusted_inflation: Estimate
    """The same, once the clean samples are weighted to the mix of all in `adjusted_for`."""
    adjusted_for: list[str]
    classes_without_clean_samples: list[str]
    """The classes whose samples the adjusted inflation has to leave out."""
    scored_columns: list[str]
    """The columns of the user's table that were taken for the predicted class."""
    unscored: dict[str, int]
    """How many test samples are in no score, by reason."""
    notes: list[str]
    """Sentences on how the predictions were read."""
    rows: pd.DataFrame = field(repr=False, compare=False)
    """Each scored sample's `sample_id`, `group`, `is_leaked`, and what the task measured."""

    @property
    def metric_name(self) -> str:
        return _METRIC_NAMES.get(self.metric, self.metric)

    def to_json(self) -> dict[str, Any]:
        """Return the keys that findings.json gains. They name no sample."""
        return rounded(
            {
                "task": self.task,
                "metric": self.metric,
                "scores": {name: score._asdict() for name, score in self.scores.items()},
                "inflation": self.inflation._asdict(),
                "adjusted_inflation": {
                    **self.adjusted_inflation._asdict(),
                    "adjusted_for": self.adjusted_for,
                    "classes_without_clean_samples": self.classes_without_clean_samples,
                },
                "predictions": {
                    "columns": self.scored_columns,
                    "unscored": self.unscored,
                    "notes": self.notes,
                },
            }
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the three scores and the two inflations as a table, for a page or a notebook."""
        estimates = self.scores | {
            "inflation": self.inflation,
            "adjusted inflation": self.adjusted_inflation,
        }
        table = pd.DataFrame(list(estimates.values()), index=list(estimates))
        return table.astype(dict.fromkeys(("value", "ci_low", "ci_high"), float))

    def describe(self) -> list[str]:
        """Return the lines for the terminal."""
        heading = f"Your {self.metric_name}"
        if self.scored_columns:
            heading += f", from {format_list(f'`{name}`' for name in self.scored_columns)}"
        scores = [
            f"  {name:<6} {_format_estimate(score)} on {format_count(score.n, 'sample')}"
            for name, score in self.scores.items()
            if score.n
        ]
        unscored = [
            f"Not scored: {format_count(count, 'test sample')} ({reason})."
            for reason, count in self.unscored.items()
        ]
        return [f"{heading}:", *scores, *self.conclusion(), *unscored, *self.notes]

    def conclusion(self) -> list[str]:
        """Return the sentences that give the inflation and its limits, or say why there is none."""
        if not self.scores["leaked"].n:
            return ["No scored sample is known to be leaked, so there is no inflation to measure."]
        if self.inflation.value is None:
            return [
                f"The inflation cannot be measured: no clean sample gives a {self.metric_name} to "
                "compare with. Fix the split and train again."
            ]
        lines = [f"Inflation, all minus clean: {_format_estimate(self.inflation, '+')}"]
        adjusted = self.adjusted_inflation
        if adjusted.value is not None:
            factors = ", ".join(self.adjusted_for)
            lines.append(f"  adjusted for {factors}: {_format_estimate(adjusted, '+')}")
        if self.classes_without_clean_samples:
            classes = format_list(self.classes_without_clean_samples)
            n_left_out = format_count(self.inflation.n - adjusted.n, "leaked sample")
            outcome = "cannot be computed" if adjusted.value is None else f"leaves out {n_left_out}"
            lines.append(f"  No clean sample matches {classes}, so the adjusted figure {outcome}.")
        return [*lines, LIMITS]


def _format_estimate(estimate: Estimate, sign: str = "") -> str:
    if estimate.value is None:
        return "undefined"
    value = f"{estimate.value:{sign}z.4f}"
    if estimate.ci_low is None:
        return f"{value} (too few groups for an interval)"
    return f"{value} ({estimate.ci_low:{sign}z.4f} to {estimate.ci_high:{sign}z.4f})"
