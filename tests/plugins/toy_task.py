"""A task from outside the package: a prediction is right if it is at most one grade off."""

import numpy as np

from foldproof.tasks.base import ROW_KEYS, ReportCase, Task, TaskResult
from foldproof.tasks.labels import most_likely_class, parse_label
from foldproof.tasks.predictions.label_tables import LabelTables


class Grading(Task):
    """Predict a grade. The dataset's class names are whole numbers."""

    metric = "within_one"
    prediction_format = LabelTables

    def truth(self, subset, unit):
        return subset.samples[unit.sample_id].class_name

    def parse_prediction(self, subset, unit, prediction):
        label = parse_label(prediction, self.classes(subset), subset.name_of(unit))
        return most_likely_class(label)

    def score_unit(self, subset, unit, prediction):
        return {"error": abs(int(prediction) - int(self.truth(subset, unit)))}

    def statistic(self, rows):
        is_close = (rows.error <= 1).to_numpy()
        return lambda weights: float(np.average(is_close, weights=weights))

    def aggregate(self, rows):
        folds = {name: {self.metric: self.score(fold)} for name, fold in rows.groupby("fold")}
        worst = rows.nlargest(3, "error").itertuples()
        cases = [ReportCase(row.sample_id, f"{row.error} off") for row in worst]
        return TaskResult(
            metrics={"headline": self.headline(rows), "folds": folds},
            rows=rows[[*ROW_KEYS, "error"]],
            cases={"Furthest off": cases},
        )
