"""What the tasks share whose unit is an episode."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldproof.tasks.base import ROW_KEYS, Task
from foldproof.tasks.subset import FoldSubset

EPISODE_KEYS = [*ROW_KEYS, "episode_id", "shots", "episode_seed"]


class EpisodicTask(Task):
    unit = "episode"
    text_columns = ("episode_id", "class_name", "actual", "predicted")
    # How many classes an episode may have.
    ways: ClassVar[range]

    @classmethod
    def validate_protocol(cls, name: str, protocol: Any) -> None:
        if protocol.ways not in cls.ways:
            wanted = f"{cls.ways[0]} or more" if len(cls.ways) > 1 else cls.ways[0]
            raise ValueError(
                f"expected `split.ways` to be {wanted} for {name}, found {protocol.ways}."
            )

    def describe(self, metrics: Mapping[str, Any]) -> list[str]:
        lines = [f"{shots}-shot {row[self.metric]:.4f}" for shots, row in metrics["shots"].items()]
        if omitted := metrics["split"]["episodes"]["omitted_classes"]:
            lines.append(f"not tested, for lack of images: {omitted}")
        return lines

    def classes(self, subset: FoldSubset) -> list[str]:
        return subset.episode_plan.classes["train"]

    def headline_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.shots == rows.shots.min()]

    def figures(self, rows: pd.DataFrame) -> dict[str, float]:
        """Of episodes with one number of shots."""
        return {self.metric: self.score(rows)}

    def by_shots(self, rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
        found = {}
        for shots, each in rows.groupby("shots"):
            seeds = [self.score(run) for _, run in each.groupby("episode_seed")]
            found[str(shots)] = self.figures(each) | {
                **self.limits(each),
                "episode_seed_deviation": np.std(seeds, ddof=1) if len(seeds) > 1 else None,
                "episodes": len(each) // each.seed.nunique(),
            }
        return found

    def side_by_side(self, rows: pd.DataFrame) -> dict[str, float]:
        """The figures of the fewest shots under their own names, and the others' with a suffix."""
        fewest = rows.shots.min()
        return {
            name if shots == fewest else f"{name}_{shots}_shot": value
            for shots, each in rows.groupby("shots")
            for name, value in self.figures(each).items()
        }
