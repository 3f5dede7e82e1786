"""Draw each domain's score after each step of a `domain-incremental` benchmark, as SVG."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.data.annotations.overlays import class_colour
from foldproof.reports.templating import render

# The edges of the plotting area, and the gap between an edge and the nearest step, in pixels.
_LEFT = 70
_RIGHT = 590
_TOP = 40
_BOTTOM = 290
_STEP_MARGIN = 30
_N_TICKS = 6
# The class colours are darkened to this share, for thin lines on white.
_BRIGHTNESS = 0.8


class _Line(NamedTuple):
    """One domain's line. `points` has an "x,y" for each step."""

    name: str
    colour: str
    points: list[str]


def render_step_chart(table: pd.DataFrame, metric: str) -> str:
    """Return the chart of `table`, which has a row for each step and a column for each domain.

    Step n trains on the domain of column n, whose line is dashed until then.
    """
    # Round the limits outward to multiples of 0.1, and keep them at least 0.1 apart.
    low = np.floor(10 * min(table.min().min(), 0.9)) / 10
    high = max(np.ceil(10 * table.max().max()) / 10, low + 0.1)
    step_xs = np.linspace(_LEFT + _STEP_MARGIN, _RIGHT - _STEP_MARGIN, len(table)).round(1)

    def to_y(scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, [low, high], [_BOTTOM, _TOP]).round(1)

    lines = []
    for number, (domain, scores) in enumerate(table.items()):
        red, green, blue = (int(_BRIGHTNESS * level) for level in class_colour(number))
        points = [f"{x},{y}" for x, y in zip(step_xs, to_y(scores.to_numpy()), strict=True)]
        lines.append(_Line(domain, f"rgb({red},{green},{blue})", points))
    ticks = np.linspace(low, high, _N_TICKS)
    return render(
        "step_chart.svg.jinja",
        metric=metric,
        step_xs=step_xs,
        lines=lines,
        ticks=zip(ticks, to_y(ticks), strict=True),
        left=_LEFT,
        right=_RIGHT,
        top=_TOP,
        bottom=_BOTTOM,
    )
