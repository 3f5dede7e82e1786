"""`csv`: samples.csv with a row for each sample of each fold, and episodes.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.annotations.masks.files import write_mask
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import subsets
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.csv_files import write_csv


def write(benchmark: Benchmark, out: Path) -> None:
    write_csv(
        out / "samples.csv",
        pd.concat(_samples(benchmark, e, out) for e in subsets(benchmark)).fillna(""),
    )
    if (boxes := benchmark.manifest.boxes) is not None:
        names = benchmark.manifest.classes.canonical_name
        write_csv(out / "boxes.csv", boxes.assign(class_name=boxes.class_id.map(names)))
    if benchmark.split.has_episodes:
        roles = [
            {
                "fold": subset.fold_name,
                "class": name,
                "role": "base" if subset.part == "train" else "test",
            }
            for subset in subsets(benchmark)
            if subset.part != "val"
            for name in subset.episode_plan.classes[subset.part]
        ]
        write_csv(out / "classes.csv", pd.DataFrame(roles))
        tables = (_episodes(subset) for subset in subsets(benchmark) if subset.part != "train")
        write_csv(out / "episodes.csv", pd.concat(tables).fillna(""))


def _stamped(table: pd.DataFrame, subset: FoldSubset) -> pd.DataFrame:
    about = {
        "fold": subset.fold_name,
        "split": subset.part,
        "train_fingerprint": subset.train_fingerprint,
    }
    return table.assign(**about)[[*about, *table.columns]]


def _samples(benchmark: Benchmark, subset: FoldSubset, out: Path) -> pd.DataFrame:
    samples = subset.manifest.by_id.loc[subset.ids]
    table = samples.assign(path=samples.rel_path, domain=subset.domains[subset.ids].to_numpy())
    table = table[
        ["sample_id", "path", "domain", "group", *subset.manifest.annotation.export_columns]
    ]
    table = table.assign(**subset.manifest.modality.export_columns(benchmark.raw_files(subset.ids)))
    if subset.fold.queries:
        table["role"] = [benchmark.task.item_targets(subset, id_)["role"] for id_ in subset.ids]
    if "mask" in table and subset.fold.episodes and subset.part != "test":
        table = _without_test_classes(table, subset, out)
    return _stamped(table, subset)


def _without_test_classes(table: pd.DataFrame, subset: FoldSubset, out: Path) -> pd.DataFrame:
    """A mask that shows a test class gives way to a copy without it."""
    ids, novel = np.arange(256, dtype=np.uint8), subset.novel_ids
    ids[novel] = subset.label_lookup[novel]
    contents = subset.manifest.contents
    tainted = table.index.isin(contents.sample_id[contents.class_id.isin(novel)])
    copies = (f"masks/{subset.fold_name}/" + table["mask"]).where(tainted, "")
    for sample_id, place in copies[tainted].items():
        write_mask(out / place, ids[subset.mask(sample_id)])
    return table.assign(mask=table["mask"].mask(tainted, ""), exported_mask=copies)


def _episodes(subset: FoldSubset) -> pd.DataFrame:
    table = subset.episode_table()
    columns = [table.drop(columns=["classes", "supports"])]
    for name, lists in (("class", table.classes), ("support", table.supports)):
        spread = ({f"{name}_{n}": value for n, value in enumerate(each, 1)} for each in lists)
        columns.append(pd.DataFrame(spread, table.index))
    return _stamped(pd.concat(columns, axis=1), subset)
