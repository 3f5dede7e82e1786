"""Say for each test or validation sample whether it is leaked, and through which other sample."""

import pandas as pd

from foldproof.data.layouts.roles import FILE_ID, ID_PREFIX, id_column
from foldproof.data.manifest.groups import id_columns
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.tables import with_connected_sets
from foldproof.splits.model import Fold

# The columns that name a set of samples, closest first, and what a shared value means.
_CAUSES = {
    "sample_id": "the same sample",
    "exact_set": "exact copy",
    "copy_set": "edited copy",
    "overlap_set": "overlap",
    "view_set": "another view",
    "run": "same run of frames",
}


def find_leaked(manifest: Manifest, fold: Fold, id_name: str = "group") -> pd.DataFrame:
    """Return the `part`, the `cause` and one `mate` of each leaked sample, indexed by id.

    Training and validation can leak a test sample, and training a validation sample. `id_name` is
    what the ids are called if there is only one kind.
    """
    samples = with_connected_sets(manifest)
    causes = dict(_CAUSES)
    for column in id_columns(samples):
        causes[column] = _describe_id(column)
    causes |= {"declared_group": _describe_id(id_column(id_name)), "group": "a chain of links"}

    rows = []
    values = {column: samples[column].to_dict() for column in causes}
    for part, ids, seen_ids in (
        ("test", fold.test, fold.train + fold.val),
        ("val", fold.val, fold.train),
    ):
        remaining, seen = (
            samples.index[samples.index.isin(own)].tolist() for own in (ids, seen_ids)
        )
        for column, cause in causes.items():
            value_of = values[column]
            mates = {value_of[id_]: id_ for id_ in reversed(seen) if value_of[id_] != ""}
            rows += [
                (id_, part, cause, mates[value_of[id_]])
                for id_ in remaining
                if value_of[id_] in mates
            ]
            remaining = [id_ for id_ in remaining if value_of[id_] not in mates]
    leaked = pd.DataFrame(rows, columns=["sample_id", "part", "cause", "mate"], dtype=object)
    return leaked.set_index("sample_id")


def _describe_id(column: str) -> str:
    kind = "recording" if column == FILE_ID else column.removeprefix(ID_PREFIX).removesuffix("#")
    return f"same {kind}"
