"""Time `foldproof.groups`, an audit and each fix on ever larger tables of patients' visits.

python benchmarks/fix_speed.py 25000 100000 400000
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import foldproof


def draw_visits(n_rows: int) -> pd.DataFrame:
    """Return visits of about two for each patient, split at random by visit."""
    rng = np.random.default_rng(0)
    patients = rng.integers(0, n_rows // 2, n_rows)
    values = {f"value{number}": rng.normal(size=n_rows).round(4) for number in range(6)}
    return pd.DataFrame(values).assign(
        patient=[f"{number:07}" for number in patients],
        label=np.where(patients % 3, "well", "ill"),
        split=rng.choice(["train", "val", "test"], n_rows, p=[0.7, 0.1, 0.2]),
    )


def timed[Result](name: str, work: Callable[[], Result]) -> Result:
    start = time.process_time()
    result = work()
    print(f"  {name:<24} {time.process_time() - start:6.1f} CPU seconds", flush=True)
    return result


def main() -> None:
    for n_rows in map(int, sys.argv[1:]):
        print(f"{n_rows:,} rows")
        visits = draw_visits(n_rows)
        timed("groups", partial(foldproof.groups, visits))
        result = timed("audit", partial(foldproof.audit, visits))
        for strategy in ("drop-train", "redraw"):
            timed(strategy, partial(result.fix, strategy))
        with TemporaryDirectory() as out:
            timed("redraw, written, audited", partial(result.fix, "redraw", f"{out}/fixed"))


if __name__ == "__main__":
    main()
