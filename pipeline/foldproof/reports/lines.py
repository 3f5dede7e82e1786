"""A chart of each domain's score after each step, as SVG."""

import numpy as np
import pandas as pd

from foldproof.data.annotations.overlays import class_colour
from foldproof.reports.templating import render

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 590, 40, 290


def line_chart(table: pd.DataFrame, metric: str) -> str:
    """Row n is the step that trains on column n. A line is dashed until then."""
    low = np.floor(10 * min(table.min().min(), 0.9)) / 10
    high = max(np.ceil(10 * table.max().max()) / 10, low + 0.1)
    xs = np.linspace(_LEFT + 30, _RIGHT - 30, len(table)).round(1)

    def height(values: np.ndarray) -> np.ndarray:
        return np.interp(values, [low, high], [_BOTTOM, _TOP]).round(1)

    ticks = np.linspace(low, high, 6)
    lines = [
        {
            "name": name,
            "colour": "rgb({},{},{})".format(*(int(0.8 * n) for n in class_colour(number))),
            "points": [f"{x},{y}" for x, y in zip(xs, height(values.to_numpy()), strict=True)],
        }
        for number, (name, values) in enumerate(table.items())
    ]
    frame = {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
    grid = zip(ticks, height(ticks), strict=True)
    return render("lines.svg.jinja", metric=metric, xs=xs, lines=lines, grid=grid, **frame)
