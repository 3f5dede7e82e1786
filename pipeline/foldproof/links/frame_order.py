"""Infer from their paths the order in which image files would have been filmed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldproof.utils.parts import PART_NAMES

# Folders are ignored if that brings the distance between consecutive frames below this share.
_CLEARLY_CLOSER = 0.9
# Not all paths need stay distinct without folders: a few files may be copied into two parts.
_MIN_DISTINCT_SHARE = 0.9
_NUMBER = re.compile(r"\d+")
_LAST_NUMBER_ONWARDS = re.compile(r"\d+\D*$")
_PADDED_DIGITS = 20
# Roboflow exports `f001.png` as `f001_png.rf.HASH.jpg`.
_EXPORT_SUFFIX = re.compile(r"(_[a-z0-9]{3,4})?\.rf\.[0-9a-f]+$")

# A path's folders and then its file name, in lower case and without the suffix.
type _Pieces = tuple[str, ...]


class FrameOrder(NamedTuple):
    """The files' `positions` in frame order, and the ascending number of the series of each.

    A series is the files of one folder whose names agree up to their last number.
    """

    positions: np.ndarray
    series: np.ndarray


def infer_frame_order(paths: Sequence[str], features: np.ndarray) -> FrameOrder:
    """Sort the paths naturally, ignoring folders that hide the order of the frames.

    Frames are often spread over part or class folders. Part folders are known by their names;
    other folders are ignored if that makes consecutive `features` clearly closer. So is all of
    a name but its last number, since a photograph's number may follow a random id.
    """
    full_paths = [_split_path(path) for path in paths]
    without_parts = [_drop_part_folders(path) for path in full_paths]
    names = without_parts if _stay_distinct(without_parts, full_paths) else full_paths
    best = _sort_naturally(names)
    without_last_folder = [(*name[:-2], name[-1]) for name in names]
    without_folders = [name[-1:] for name in names]
    only_numbers = [(*name[:-1], _last_number(name[-1])) for name in names]
    for shortened in (without_last_folder, without_folders, only_numbers):
        if shortened != names and _stay_distinct(shortened, full_paths):
            order = _sort_naturally(shortened)
            if _total_distance(features, order) < _CLEARLY_CLOSER * _total_distance(features, best):
                best = order
    return best


def _split_path(path: str) -> _Pieces:
    return tuple(_EXPORT_SUFFIX.sub("", path.lower().rpartition(".")[0]).split("/"))


def _last_number(name: str) -> str:
    numbers = _NUMBER.findall(name)
    return numbers[-1] if numbers else name


def _drop_part_folders(path: _Pieces) -> _Pieces:
    return (*(folder for folder in path[:-1] if folder not in PART_NAMES), path[-1])


def _stay_distinct(shortened: list[_Pieces], full_paths: list[_Pieces]) -> bool:
    return len(set(shortened)) >= _MIN_DISTINCT_SHARE * len(set(full_paths))


def _total_distance(features: np.ndarray, order: FrameOrder) -> float:
    """Return the sum of the squared distances between frames that are consecutive in `order`."""
    return float(np.square(np.diff(features[order.positions], axis=0)).sum())


def _sort_naturally(paths: list[_Pieces]) -> FrameOrder:
    """Sort by folder and then by name, with numbers by value, and divide the files into series."""
    padded = {
        piece: _NUMBER.sub(lambda number: number[0].zfill(_PADDED_DIGITS), piece)
        for piece in {piece for path in paths for piece in path}
    }
    keys = [[padded[piece] for piece in path] for path in paths]
    positions = sorted(range(len(paths)), key=lambda index: (keys[index][:-1], keys[index][-1]))
    ordered = [paths[index] for index in positions]
    folders = pd.Series(["/".join(path[:-1]) for path in ordered])
    series = folders + "/" + [_LAST_NUMBER_ONWARDS.sub("", path[-1]) for path in ordered]
    if series.nunique() > len(series) / 3:
        # The series are so short that the last number in these names is no frame number.
        series = folders
    return FrameOrder(np.array(positions), (series != series.shift()).cumsum().to_numpy())
