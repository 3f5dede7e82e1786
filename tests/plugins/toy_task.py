"""A task from outside the package: a prediction is right if it is at most one grade off."""

import numpy as np

from foldproof.tasks.base import ROW_KEYS, ReportCase, Task, TaskResult
from foldproof.tasks.classification.labels import most_likely_class, parse_label
from foldproof.tasks.classification.predictions import LabelTables


class Grading(Task):
    metric = "within_one"
    prediction_format = LabelTables

    def truth(self, subset, unit):
        return subset.samples[unit.sample_id].class_name

    def parse_prediction(self, subset, unit, given):
        return most_likely_class(parse_label(given, self.classes(subset), subset.name_of(unit)))

    def row(self, subset, unit, answer):
        return {"error": abs(int(answer) - int(self.truth(subset, unit)))}

    def statistic(self, rows):
        is_close = (rows.error <= 1).to_numpy()
        return lambda weights: float(np.average(is_close, weights=weights))

    def aggregate(self, rows):
        folds = {name: {self.metric: self.score(fold)} for name, fold in rows.groupby("fold")}
        worst = rows.nlargest(3, "error").itertuples()
        return TaskResult(
            {"headline": self.headline(rows), "folds": folds},
            rows[[*ROW_KEYS, "error"]],
            cases={"Furthest off": [ReportCase(r.sample_id, f"{r.error} off") for r in worst]},
        )
