"""The order in which files would have been filmed, and what their names say about it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.utils.parts import PART_NAMES

# How much closer neighbours must get before folders are taken for mere sorting.
_CLEARLY_CLOSER = 0.9
_NUMBER = re.compile(r"\d+")


class Order(NamedTuple):
    """`series` numbers the stretches of `positions` that share a folder and a name's start."""

    positions: np.ndarray
    series: np.ndarray


def filming_order(paths: Sequence[str], looks: np.ndarray) -> Order:
    """Frames are often dealt into part or class folders; that must not hide their order."""
    pieces = [(*path.lower().rpartition(".")[0].split("/"),) for path in paths]
    without_parts = [(*(name for name in p[:-1] if name not in PART_NAMES), p[-1]) for p in pieces]
    names = without_parts if _is_unique(without_parts, pieces) else pieces
    best = _in_natural_order(names)
    for flatter in ([(*p[:-2], p[-1]) for p in names], [p[-1:] for p in names]):
        if flatter != names and _is_unique(flatter, pieces):
            order = _in_natural_order(flatter)
            if _step(looks, order) < _CLEARLY_CLOSER * _step(looks, best):
                best = order
    return best


def _is_unique(names: list[tuple[str, ...]], originals: list[tuple[str, ...]]) -> bool:
    """Nearly so: a few files may have been copied into two parts."""
    return len(set(names)) >= 0.9 * len(set(originals))


def _step(looks: np.ndarray, order: Order) -> float:
    return float(np.square(np.diff(looks[order.positions], axis=0)).sum())


def _in_natural_order(names: list[tuple[str, ...]]) -> Order:
    pieces = {piece for name in names for piece in name}
    padded = {piece: _NUMBER.sub(lambda n: n[0].zfill(20), piece) for piece in pieces}
    keys = [[padded[piece] for piece in name] for name in names]
    positions = sorted(range(len(names)), key=lambda at: (keys[at][:-1], keys[at][-1]))
    folders = pd.Series(["/".join(names[at][:-1]) for at in positions])
    series = folders + "/" + [re.sub(r"\d+\D*$", "", names[at][-1]) for at in positions]
    if series.nunique() > len(series) / 3:
        # The last number in these names is no frame number.
        series = folders
    return Order(np.array(positions), (series != series.shift()).cumsum().to_numpy())
