"""Whether a project that 0.2.0 or an earlier release stored numbers its classes in text order.

Those releases gave classes called 0 to 11 the ids of 0, 1, 10, 11, 2 and so on. Results, weights
and predictions were made with those ids, so such a project keeps them.
"""

from collections.abc import Sequence

from foldproof.data.manifest.classes import sorted_classes
from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.splits.model import SAMPLE_FIELDS
from foldproof.splits.storage import frozen_versions
from foldproof.utils.csv_files import read_csv
from foldproof.utils.files import read_json

_RELEASES_WITH_TEXT_ORDER = ("0.1.0", "0.2.0")


def is_in_text_order(classes: Sequence[str]) -> bool:
    """Return whether the classes are sorted as text, where sorting them as numbers would differ."""
    return list(classes) == sorted_classes(classes, sort_as_text=True) != sorted_classes(classes)


def has_text_order(project: Project, dataset: str) -> bool:
    """Return whether the dataset must keep its classes in text order.

    The stored manifest decides or, if that is gone, the release that froze the first split.
    """
    folder = project.manifest(dataset)
    if (folder / "manifest.json").is_file() and (folder / "classes.csv").is_file():
        return is_in_text_order(list(read_csv(folder / "classes.csv").get("canonical_name", ())))
    benchmarks = Params(project.params).content.get("benchmarks") or {}
    for name, benchmark in benchmarks.items():
        uses_dataset = isinstance(benchmark, dict) and benchmark.get("dataset") == dataset
        if not uses_dataset or not (versions := frozen_versions(project.splits(name))):
            continue
        split = read_json(project.split(name, versions[0]))
        if split.get("foldproof") in _RELEASES_WITH_TEXT_ORDER:
            column = SAMPLE_FIELDS.index("class")
            classes = {record[column] for record in split["samples"].values()} - {""}
            return not classes or is_in_text_order(sorted_classes(classes, sort_as_text=True))
    return False
