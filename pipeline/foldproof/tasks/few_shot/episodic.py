"""The base class of the few-shot tasks, which score episodes instead of samples.

An episode has a query image to predict, `ways` classes, and `shots` labelled images of each class,
the supports. A split freezes its episodes once for each episode seed.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldproof.tasks.base import ROW_KEYS, Task
from foldproof.tasks.subset import FoldSubset

# The columns of scores.csv that say which episode a row is about.
EPISODE_KEYS = [*ROW_KEYS, "episode_id", "shots", "episode_seed"]


class EpisodicTask(Task):
    """A task whose units are episodes. Each number of shots is scored apart."""

    scored_unit = "episode"
    text_columns = ("episode_id", "class_name", "actual", "predicted")
    allowed_ways: ClassVar[range]
    """How many classes an episode may have."""

    @classmethod
    def validate_protocol(cls, name: str, protocol: Any) -> None:
        if protocol.ways not in cls.allowed_ways:
            fewest = cls.allowed_ways[0]
            expected = f"{fewest} or more" if len(cls.allowed_ways) > 1 else fewest
            raise ValueError(
                f"expected `split.ways` to be {expected} for {name}, found {protocol.ways}."
            )

    def classes(self, subset: FoldSubset) -> list[str]:
        return subset.episode_plan.classes["train"]

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the episodes with the fewest shots."""
        return rows[rows.shots == rows.shots.min()]

    def episode_metrics(self, rows: pd.DataFrame) -> dict[str, float]:
        """Return the metrics of episodes that all have the same number of shots."""
        return {self.metric: self.score(rows)}

    def metrics_by_shots(self, rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
        """Return the metrics' `shots` section, with an entry for each number of shots."""
        section = {}
        for shots, episodes in rows.groupby("shots"):
            seed_scores = [self.score(run) for _, run in episodes.groupby("episode_seed")]
            deviation = np.std(seed_scores, ddof=1) if len(seed_scores) > 1 else None
            section[str(shots)] = {
                **self.episode_metrics(episodes),
                **self.confidence_interval(episodes),
                "episode_seed_deviation": deviation,
                "episodes": count_episodes(episodes),
            }
        return section

    def metrics_of_all_shots(self, rows: pd.DataFrame) -> dict[str, float]:
        """Return one flat dict, with keys like `miou` for the fewest shots and `miou_5_shot`."""
        fewest = rows.shots.min()
        metrics = {}
        for shots, episodes in rows.groupby("shots"):
            suffix = "" if shots == fewest else f"_{shots}_shot"
            for name, value in self.episode_metrics(episodes).items():
                metrics[name + suffix] = value
        return metrics

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        lines = [
            f"{shots}-shot {scores[self.metric]:.4f}" for shots, scores in metrics["shots"].items()
        ]
        if omitted := metrics["split"]["episodes"]["omitted_classes"]:
            lines.append(f"not tested, for lack of images: {omitted}")
        return lines


def count_episodes(rows: pd.DataFrame) -> int:
    """Return the number of episodes, each of which has a row for every training seed."""
    return len(rows) // rows.seed.nunique()
