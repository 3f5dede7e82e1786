"""Recall and precision on rows copied within real tables, and links in the same tables left sound.

    python copied_rows.py FOLDER --half report
    python copied_rows.py --growth

FOLDER holds CSV files without headers. In the order of their names, they go to the tuning half and
the reporting half in turn. Each is cut into a training and a test table, and a tenth of the test
rows are copies of training rows. Every two rows of one group count as a reported pair.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.links.groups import components
from foldproof.links.rows.search import copied_rows
from planted import count_pairs


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    return np.char.mod(f"%.{digits}g", values).astype(float)


def fewer_decimals(values: np.ndarray) -> np.ndarray:
    """Drop the last decimal that the table has, and keep at most three."""
    exact = (n for n in range(4) if np.allclose(values.round(n), values, 0, 1e-9, equal_nan=True))
    return values.round(max(0, next(exact, 4) - 1))


def standardise(values: np.ndarray) -> np.ndarray:
    return (values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-12)


def min_max(values: np.ndarray) -> np.ndarray:
    shifted = values - np.nanmin(values, axis=0)
    return (shifted / (np.nanmax(shifted, axis=0) + 1e-12)).round(5)


# What is done to the whole test table. The index is added to both tables afterwards.
EDITS = {
    "decimals": fewer_decimals,
    "3 digits": lambda values: significant(values, 3),
    "standardised": standardise,
    "min-max": min_max,
    "× 2.54": lambda values: values * 2.54,
    "index": lambda values: values,
}


def read_features(path: Path) -> np.ndarray:
    """Return a table's distinct rows without its last column, the label. Categories get codes."""
    table = pd.read_csv(path, header=None, na_values="?", skipinitialspace=True).iloc[:, :-1]
    for name in table.select_dtypes(exclude="number"):
        table[name] = pd.factorize(table[name])[0]
    return table.drop_duplicates().to_numpy(float)


def trial(features: np.ndarray, edit: str, copied_share: float) -> dict[str, float]:
    rng = np.random.default_rng(0)
    is_test = rng.random(len(features)) < 0.2
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    copied = rng.choice(train, int(copied_share * len(test)), replace=False)
    origin = np.concatenate([train, test, copied])
    values = np.vstack([features[train], EDITS[edit](features[origin[len(train) :]])])
    if edit == "index":
        values = np.column_stack([np.arange(len(values)), values])
    tables = (np.arange(len(values)) >= len(train)).astype(int)
    # Exact copies are another search's work. They count neither as found nor as false.
    is_new = ~pd.DataFrame(values).duplicated().to_numpy()
    values, tables, origin = values[is_new], tables[is_new], origin[is_new]

    start = time.process_time()
    pairs = list(copied_rows(values.astype(np.float32), tables))
    seconds = time.process_time() - start
    group = components(len(values), [pair.a for pair in pairs], [pair.b for pair in pairs])
    found = count_pairs(group, origin)
    false = count_pairs(group) - found
    return {"planted": count_pairs(origin), "found": found, "false": false, "seconds": seconds}


def print_growth() -> None:
    for n_rows in (20_000, 200_000):
        result = trial(np.random.default_rng(1).normal(size=(n_rows, 20)), "decimals", 0.1)
        print(f"{n_rows:,} rows of 20 values: {1e6 * result['seconds'] / n_rows:.0f} µs a row")


def main(folder: Path, half: str) -> None:
    results = []
    paths = sorted(folder.glob("*.csv"))
    for path in paths if half == "both" else paths[half == "report" :: 2]:
        features = read_features(path)
        for edit in EDITS:
            sound = trial(features, edit, 0)
            names = {"table": f"{path.stem} {features.shape}", "edit": edit, "rows": len(features)}
            results.append(names | trial(features, edit, 0.1) | {"false if sound": sound["false"]})
    table = pd.DataFrame(results).assign(all="all")
    for column in ("table", "edit", "all"):
        sums = table.groupby(column, sort=False).sum(numeric_only=True)
        sums["recall"] = sums.found / sums.planted
        sums["precision"] = sums.found / (sums.found + sums["false"])
        sums["µs a row"] = 1e6 * sums.pop("seconds") / sums.pop("rows")
        print(sums.round(3).to_string(), end="\n\n")
    print(f"Sound splits with a link: {(table['false if sound'] > 0).sum()} of {len(table)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--half", choices=["tune", "report", "both"], default="tune")
    parser.add_argument("--growth", action="store_true", help="time drawn tables instead")
    arguments = parser.parse_args()
    if arguments.growth:
        print_growth()
    else:
        main(arguments.folder, arguments.half)
