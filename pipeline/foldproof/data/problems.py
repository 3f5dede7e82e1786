"""What a modality or an annotation reports when some samples are faulty."""

from collections.abc import Collection
from typing import NamedTuple


class DatasetProblem(NamedTuple):
    """One kind of fault. Its message is a count, then `noun`, then `description`."""

    # A key of `foldproof.splits.checks.findings.CODES`.
    code: str
    noun: str
    description: str
    # The ids or paths concerned. With none, nothing is reported.
    names: Collection[str]
