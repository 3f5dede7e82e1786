"""Whether a manifest is still what the raw folder, the curated files and params.yaml give."""

import pandas as pd

from foldproof.errors import CheckError
from foldproof.hashing import hash_value
from foldproof.manifest.convert import CONVERSION_REASONS
from foldproof.manifest.labels import read_labels, settle_class_sets
from foldproof.manifest.tables import Manifest
from foldproof.params import Params
from foldproof.project import Project
from foldproof.sources.walk import walk
from foldproof.text import some_of

_DECLARED = ["sample_id", "rel_path", "domain_id", "class_id", "split", "declared_group"]


def manifest_is_current(project: Project, dataset: str, manifest: Manifest) -> None:
    settings, curated = Params(project.params).dataset(dataset), project.curated(dataset)
    labels = read_labels(settings, walk(project.raw(dataset)), curated)
    settle_class_sets(labels, settings.class_sets, curated)
    stored = manifest.samples
    columns = _DECLARED + ["annotation"] * ("annotation" in stored)
    if settings.signal.window:
        stored = stored.assign(sample_id=stored.sample_id.str.replace(r"#\d{8,}$", "", regex=True))
    before, now = (
        set(table.reindex(columns=columns).itertuples(index=False, name=None))
        for table in (stored, labels.samples)
    )
    changed = {row[0] for row in before ^ now} | (_excluded(stored) ^ _excluded(labels.samples))
    reasons = {
        f"samples or their labels have changed ({some_of(sorted(changed), 3)})": changed,
        "the dataset's settings have changed": settings.fingerprint != manifest.notes["settings"],
        "pairs.csv has changed": hash_value(labels.notes["verdicts"])
        != hash_value(manifest.notes["verdicts"]),
    }
    for reason in (reason for reason, applies in reasons.items() if applies):
        raise CheckError(f"The result is stale: {reason}. Run `dvc repro`.")


def _excluded(samples: pd.DataFrame) -> set[str]:
    return set(samples.sample_id[~samples.excluded.isin(["", *CONVERSION_REASONS])])
