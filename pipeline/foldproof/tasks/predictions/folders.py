"""Read predictions from a file or a folder, whose paths may be `seed<N>/<fold>/<id>`."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from foldproof.data.layouts.walk import walk
from foldproof.data.readers.coco import read_user_json
from foldproof.data.readers.ids import without_suffix
from foldproof.tasks.predictions.base import PredictionFormat
from foldproof.tasks.predictions.keys import PredictionKeys, UnmatchedPrediction
from foldproof.tasks.predictions.stamped import STAMP_FILE
from foldproof.utils.errors import InputError

# nnU-Net copies its dataset.json, which an export stamps, to where it writes predictions.
_STAMP_FILES = (STAMP_FILE, "dataset.json")
_SEED_FOLDER = re.compile(r"seed[ _-]?(\d+)", re.IGNORECASE)


def read_path(
    path: Path, keys: PredictionKeys, prediction_format: PredictionFormat
) -> Iterator[UnmatchedPrediction]:
    """Yield every prediction at `path`, with the fold, seed and stamp that its place gives.

    What a file itself says overrides the names of its folders, which override their stamps.
    """
    if path.is_dir():
        root, relative_paths = path, walk(path, True).files
    else:
        root, relative_paths = path.parent, [path.name]
    part = next(iter(keys.subsets.values())).part
    fold_names = {name.casefold(): name for name in keys.subsets}
    read_stamp = cache(_read_stamp)
    found_any = False

    for relative_path in relative_paths:
        *folders, file_name = relative_path.split("/")
        stem = without_suffix(file_name)
        stamp: dict[str, Any] = {}
        for depth in range(len(folders) + 1):
            stamp |= read_stamp(root.joinpath(*folders[:depth]))
        if stamp.get("part", part) != part:
            raise InputError(
                f"{root / relative_path}: expected predictions for the {part} part, found ones for "
                f"{stamp['part']}. Say so with --part."
            )

        seed = stamp.get("seed", 0)
        if folders and (seed_match := _SEED_FOLDER.fullmatch(folders[0])):
            seed = int(seed_match[1])
            folders = folders[1:]
        fold = stamp.get("fold")
        if folders and folders[0].casefold() in fold_names:
            fold = fold_names[folders[0].casefold()]
            # A fold named after a domain also starts its samples' ids, so it may belong to the id.
            id_with_folder = keys.id_of("/".join([*folders, stem]))
            if id_with_folder not in keys.subsets[fold].units.index:
                folders = folders[1:]
        key = "/".join([*folders, stem])

        for entry in prediction_format.read(root / relative_path, key) or ():
            found_any = True
            # A file of many predictions may be named after their fold.
            file_fold = fold if entry.key == key else fold_names.get(stem.casefold(), fold)
            yield UnmatchedPrediction(
                entry.key,
                entry.prediction,
                entry.fold or file_fold,
                entry.seed or seed,
                entry.train_fingerprint or stamp.get("train_fingerprint"),
            )
    if not found_any:
        raise InputError(
            f"{path}: expected {prediction_format.expected_files} or NumPy arrays, found none. "
            "Check the path."
        )


def _read_stamp(folder: Path) -> dict[str, Any]:
    """Return the stamp that lies directly in `folder`, or an empty one."""
    for name in _STAMP_FILES:
        if (folder / name).is_file():
            content = read_user_json(folder / name)
            return content if isinstance(content, dict) else {}
    return {}
