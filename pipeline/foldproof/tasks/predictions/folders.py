"""Predictions on disk, in folders named after seeds and folds."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from foldproof.data.layouts.walk import walk
from foldproof.data.readers.coco import read_any_json
from foldproof.data.readers.ids import without_suffix
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.keys import PredictionKeys, UnmatchedPrediction
from foldproof.tasks.predictions.model import STAMP
from foldproof.utils.errors import InputError

# nnU-Net copies its dataset.json, which an export stamps, to where it writes predictions.
_STAMPS = (STAMP, "dataset.json")


def read_path(
    path: Path, keys: PredictionKeys, form: PredictionFormat
) -> Iterator[UnmatchedPrediction]:
    root, names = (path, walk(path, True).files) if path.is_dir() else (path.parent, [path.name])
    subset, stamp_in, found = next(iter(keys.subsets.values())), cache(_stamp_in), False
    folds = {name.casefold(): name for name in keys.subsets}
    for name in names:
        *folders, file = name.split("/")
        stem = without_suffix(file)
        stamp: dict[str, Any] = {}
        for depth in range(len(folders) + 1):
            stamp |= stamp_in(root.joinpath(*folders[:depth]))
        if stamp.get("part", subset.part) != subset.part:
            raise InputError(
                f"{root / name}: expected predictions for the {subset.part} part, found ones for "
                f"{stamp['part']}. Say so with --part."
            )
        seed, fold = stamp.get("seed", 0), stamp.get("fold")
        if folders and (numbered := re.fullmatch(r"seed[ _-]?(\d+)", folders[0], re.IGNORECASE)):
            seed, folders = int(numbered[1]), folders[1:]
        # A fold named after a domain also starts its samples' ids; either reading finds them.
        if folders and folders[0].casefold() in folds:
            fold = folds[folders[0].casefold()]
            whole = "/".join([*folders, stem])
            folders = (
                folders if keys.id_of(whole) in keys.subsets[fold].units.index else folders[1:]
            )
        key = "/".join([*folders, stem])
        for each in form.read(root / name, key) or ():
            # A file of many answers may be named after their fold.
            own_fold = each.fold or (fold if each.key == key else folds.get(stem.casefold(), fold))
            found, stamped = True, each.train_fingerprint or stamp.get("train_fingerprint")
            yield UnmatchedPrediction(each.key, each.answer, own_fold, each.seed or seed, stamped)
    if not found:
        raise InputError(
            f"{path}: expected {form.wanted} or NumPy arrays, found none. Check the path."
        )


def _stamp_in(folder: Path) -> dict[str, Any]:
    for path in (folder / name for name in _STAMPS if (folder / name).is_file()):
        return content if isinstance(content := read_any_json(path), dict) else {}
    return {}
