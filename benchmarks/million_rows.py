"""`split` and `check` on a large table of texts, with their times and their peak memory.

python million_rows.py FOLDER [--rows N] [--protocol P]
"""

import argparse
from pathlib import Path

import pandas as pd

from projects import add, stage


def main(folder: Path, rows: int, protocol: str) -> None:
    """Half of the rows have a patient, with five rows each; one row in a hundred is a copy."""
    numbers, name = range(rows), protocol.partition("-")[0]
    table = pd.DataFrame(
        {
            "id": [f"row{number:07}" for number in numbers],
            "text": [f"note {number - (number % 100 == 99)}" for number in numbers],
            "domain": [f"site{number // 100 % 4}" for number in numbers],
            "class": [f"class{number // 10 % 10}" for number in numbers],
            "patient": [f"p{number // 5}" * (number % 10 < 5) for number in numbers],
        }
    )
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "rows.csv", index=False)
    settings = [f"split.protocol={protocol}", "links.near=false", "baseline.model=none"]
    project = add(folder / "project", name, "table", folder / "rows.csv", *settings)
    for each in ("convert", "manifest", "split", "check"):
        seconds, megabytes = stage(project, each, name)
        print(f"{each:10}{seconds:7.1f} s{megabytes:8,.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--protocol", default="leave-domains-out")
    main(**vars(parser.parse_args()))
