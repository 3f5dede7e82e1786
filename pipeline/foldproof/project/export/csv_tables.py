"""The `csv` format: samples.csv, with a row for each sample of each fold.

A detection benchmark also gets boxes.csv, and a few-shot one classes.csv and episodes.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.annotations.masks.files import write_mask
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import all_subsets
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv

_N_MASK_VALUES = 256


def write(benchmark: Benchmark, out: Path) -> None:
    sample_tables = (_sample_table(benchmark, subset, out) for subset in all_subsets(benchmark))
    write_csv(out / "samples.csv", pd.concat(sample_tables).fillna(""))
    if (boxes := benchmark.manifest.boxes) is not None:
        class_names = benchmark.manifest.classes.canonical_name
        write_csv(out / "boxes.csv", boxes.assign(class_name=boxes.class_id.map(class_names)))
    if benchmark.split.has_episodes:
        write_csv(out / "classes.csv", _class_table(benchmark))
        # Only validation and test episodes are frozen.
        subsets = (subset for subset in all_subsets(benchmark) if subset.part != "train")
        write_csv(out / "episodes.csv", pd.concat(map(_episode_table, subsets)).fillna(""))


def _sample_table(benchmark: Benchmark, subset: FoldSubset, out: Path) -> pd.DataFrame:
    manifest = subset.manifest
    samples = manifest.by_id.loc[subset.ids]
    table = samples.assign(path=samples.rel_path, domain=subset.domains[subset.ids].to_numpy())
    table = table[["sample_id", "path", "domain", "group", *manifest.annotation.export_columns]]
    if "file_name" in samples:
        # The path is that of a table, which holds the file in this row.
        table = table.assign(line=samples.line, file_name=samples.file_name)
    table = table.assign(**manifest.modality.export_columns(benchmark.raw_files(subset.ids)))
    if subset.fold.queries:
        table["role"] = [benchmark.task.item_targets(subset, id_)["role"] for id_ in subset.ids]
    if "mask" in table and subset.fold.episodes and subset.part != "test":
        table = _hide_novel_classes(table, subset, out)
    return _prepend_fold_columns(table, subset)


def _hide_novel_classes(table: pd.DataFrame, subset: FoldSubset, out: Path) -> pd.DataFrame:
    """Write a copy of each mask that shows a class held out from training, without that class.

    In the table that is returned, such a sample has an `exported_mask` instead of a `mask`.
    """
    novel_class_ids = subset.novel_class_ids
    new_class_ids = np.arange(_N_MASK_VALUES, dtype=np.uint8)
    new_class_ids[novel_class_ids] = subset.label_lookup[novel_class_ids]
    contents = subset.manifest.class_shares
    shows_novel = table.index.isin(contents.sample_id[contents.class_id.isin(novel_class_ids)])
    copy_paths = (f"masks/{subset.fold_name}/" + table["mask"]).where(shows_novel, "")
    for sample_id, path in copy_paths[shows_novel].items():
        write_mask(out / path, new_class_ids[subset.mask(sample_id)])
    return table.assign(mask=table["mask"].mask(shows_novel, ""), exported_mask=copy_paths)


def _class_table(benchmark: Benchmark) -> pd.DataFrame:
    """Return the base classes, which are trained on, and the test classes of each fold."""
    rows = []
    for fold in benchmark.split.folds:
        classes = benchmark.subset(fold, "train").episode_plan.classes
        rows += [{"fold": fold, "class": name, "role": "base"} for name in classes["train"]]
        rows += [{"fold": fold, "class": name, "role": "test"} for name in classes["test"]]
    return pd.DataFrame(rows)


def _episode_table(subset: FoldSubset) -> pd.DataFrame:
    """Return a row for each episode, with a column for each of its classes and supports."""
    episodes = subset.episode_table()
    blocks = [
        episodes.drop(columns=["classes", "supports"]),
        _spread_lists(episodes.classes, "class"),
        _spread_lists(episodes.supports, "support"),
    ]
    return _prepend_fold_columns(pd.concat(blocks, axis=1), subset)


def _spread_lists(lists: pd.Series, prefix: str) -> pd.DataFrame:
    """Turn a column of lists into the columns <prefix>_1, <prefix>_2 and so on."""
    rows = ({f"{prefix}_{n}": value for n, value in enumerate(values, 1)} for values in lists)
    return pd.DataFrame(rows, lists.index)


def _prepend_fold_columns(table: pd.DataFrame, subset: FoldSubset) -> pd.DataFrame:
    columns = {
        "fold": subset.fold_name,
        "split": subset.part,
        "train_fingerprint": subset.train_fingerprint,
    }
    return table.assign(**columns)[[*columns, *table.columns]]
