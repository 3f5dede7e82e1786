"""`csv`: samples.csv with a row for each sample of each fold, and episodes.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.benchmark import Benchmark
from foldproof.csvfiles import write_csv
from foldproof.export.shared import exams
from foldproof.masks.files import write_mask
from foldproof.tasks.exam import Exam


def write(benchmark: Benchmark, out: Path) -> None:
    write_csv(
        out / "samples.csv",
        pd.concat(_samples(benchmark, e, out) for e in exams(benchmark)).fillna(""),
    )
    if (boxes := benchmark.manifest.boxes) is not None:
        names = benchmark.manifest.classes.canonical_name
        write_csv(out / "boxes.csv", boxes.assign(class_name=boxes.class_id.map(names)))
    if benchmark.task.unit == "episode":
        roles = [
            {
                "fold": exam.fold_name,
                "class": name,
                "role": "base" if exam.part == "train" else "test",
            }
            for exam in exams(benchmark)
            if exam.part != "val"
            for name in exam.plan.classes[exam.part]
        ]
        write_csv(out / "classes.csv", pd.DataFrame(roles))
        tables = (_episodes(exam) for exam in exams(benchmark) if exam.part != "train")
        write_csv(out / "episodes.csv", pd.concat(tables).fillna(""))


def _stamped(table: pd.DataFrame, exam: Exam) -> pd.DataFrame:
    about = {
        "fold": exam.fold_name,
        "split": exam.part,
        "train_fingerprint": exam.train_fingerprint,
    }
    return table.assign(**about)[[*about, *table.columns]]


def _samples(benchmark: Benchmark, exam: Exam, out: Path) -> pd.DataFrame:
    samples = exam.manifest.by_id.loc[exam.ids]
    target = {"masks": ["mask"], "boxes": []}.get(exam.manifest.target, ["class_id", "class_name"])
    table = samples.assign(path=samples.rel_path, domain=exam.domains[exam.ids].to_numpy())
    table = table[["sample_id", "path", "domain", "group", *target]]
    if exam.manifest.medium_name == "text":
        table["text"] = list(map(exam.manifest.medium.load, benchmark.raw_files(exam.ids)))
    if exam.fold.queries:
        table["role"] = [benchmark.task.item(exam, id_)["role"] for id_ in exam.ids]
    if "mask" in table and exam.fold.episodes and exam.part != "test":
        table = _without_test_classes(table, exam, out)
    return _stamped(table, exam)


def _without_test_classes(table: pd.DataFrame, exam: Exam, out: Path) -> pd.DataFrame:
    """A mask that shows a test class gives way to a copy without it."""
    ids, novel = np.arange(256, dtype=np.uint8), exam.novel_ids
    ids[novel] = exam.labels[novel]
    contents = exam.manifest.contents
    tainted = table.index.isin(contents.sample_id[contents.class_id.isin(novel)])
    copies = (f"masks/{exam.fold_name}/" + table["mask"]).where(tainted, "")
    for sample_id, place in copies[tainted].items():
        write_mask(out / place, ids[exam.mask(sample_id)])
    return table.assign(mask=table["mask"].mask(tainted, ""), exported_mask=copies)


def _episodes(exam: Exam) -> pd.DataFrame:
    table = exam.episode_table()
    columns = [table.drop(columns=["classes", "supports"])]
    for name, lists in (("class", table.classes), ("support", table.supports)):
        spread = ({f"{name}_{n}": value for n, value in enumerate(each, 1)} for each in lists)
        columns.append(pd.DataFrame(spread, table.index))
    return _stamped(pd.concat(columns, axis=1), exam)
