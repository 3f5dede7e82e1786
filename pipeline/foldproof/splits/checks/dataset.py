"""Find the problems that a dataset has, whatever its split."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.groups import declared_id_columns, id_columns
from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.data.problems import DatasetProblem
from foldproof.data.readers.ids import normalize_unicode
from foldproof.splits.checks.findings import MAX_CHAIN_SHARE, MAX_COPIES, Finding
from foldproof.splits.checks.tables import with_connected_sets
from foldproof.utils.text import format_count


def check_dataset(manifest: Manifest) -> list[Finding]:
    """Return one warning for each kind of problem that the dataset has."""
    findings = []
    for code, noun, description, names in _dataset_problems(manifest):
        if len(names):
            message = f"{format_count(len(names), noun)} {description}"
            findings.append(Finding.of(code, message, pd.Index(names).tolist()))
    if shortfalls := manifest.info.shortfalls:
        findings.append(Finding.of("incomplete-dataset", f"only {', '.join(shortfalls)}"))
    return findings


def _dataset_problems(manifest: Manifest) -> Iterator[DatasetProblem]:
    """Yield every kind of problem, affected samples or not, in the order that users see them."""
    samples = manifest.by_id
    usable = samples[samples.unusable == ""]
    info = manifest.info
    yield from manifest.modality.problems(samples)
    yield DatasetProblem(
        "conflicting-labels", "sample", "with a copy in another class", _conflicting_labels(usable)
    )
    yield DatasetProblem(
        "case-collision",
        "path",
        "differing only in letter case",
        _case_collisions(samples.rel_path),
    )
    yield from manifest.annotation.problems(manifest)
    yield from _group_id_problems(manifest)
    yield DatasetProblem(
        "unknown-group-row", "row", "of groups.csv naming no sample", info.unknown_group_rows
    )
    copy_counts = usable.dup_group.map(usable.dup_group.value_counts())
    yield DatasetProblem(
        "large-group",
        "sample",
        f"in sets of over {MAX_COPIES} copies",
        usable.index[copy_counts > MAX_COPIES],
    )
    yield DatasetProblem(
        "long-chain",
        "sample",
        f"in a chain of overlaps or views that holds over {MAX_CHAIN_SHARE:.0%} of the dataset",
        _long_chains(manifest),
    )
    yield DatasetProblem(
        "groups-contradicted",
        "sample",
        "looking like a copy or next frame of another group's",
        sorted({id_ for pair in info.contradictions for id_ in pair}),
    )
    yield DatasetProblem(
        "rejected-pair-joined",
        "sample",
        "judged different, yet joined through other copies",
        _rejected_yet_joined(manifest),
    )
    yield DatasetProblem(
        "ignored-image", manifest.modality.noun, "that no source matches", info.ignored_images
    )


def _conflicting_labels(samples: pd.DataFrame) -> pd.Index:
    """Return the samples whose set of copies has more than one class."""
    labels = samples.class_id.where(samples.class_id != NO_CLASS)
    return samples.index[labels.groupby(samples.dup_group).transform("nunique") > 1]


def _long_chains(manifest: Manifest) -> pd.Index:
    """Return the samples of each set in which overlaps and views join many different pictures."""
    if not manifest.links.kind.isin(["overlap", "view"]).any():
        return pd.Index([])
    samples = with_connected_sets(manifest)
    n_pictures = samples.groupby("view_set").copy_set.transform("nunique")
    return samples.index[n_pictures > max(MAX_COPIES, MAX_CHAIN_SHARE * samples.copy_set.nunique())]


def _rejected_yet_joined(manifest: Manifest) -> list[str]:
    """Return the samples that pairs.csv calls different, but that are in one set of copies."""
    copy_set = manifest.by_id.dup_group
    joined = [
        (a, b) for a, b, same in manifest.info.verdicts if not same and copy_set[a] == copy_set[b]
    ]
    return sorted({id_ for pair in joined for id_ in pair})


def _group_id_problems(manifest: Manifest) -> Iterator[DatasetProblem]:
    """Yield the problems with the ids of patients, videos and other declared groups."""
    samples = manifest.members
    has_id = samples[declared_id_columns(samples)] != ""
    # An id is missing only if its source has others. A source may have no ids at all, and the
    # verdict says so. Without a `source` column, the empty `err` puts all samples in one source.
    sources = samples.get("source", samples.err)
    source_has_ids = has_id.groupby(sources).transform("any")
    yield DatasetProblem(
        "missing-group",
        "sample",
        "with an empty id" if id_columns(manifest.samples) else "without a group id",
        samples.index[(source_has_ids & ~has_id).any(axis=1)],
    )
    if not manifest.annotation.classes_are_groups:
        grouped = samples[samples.declared_group != ""]
        top_domains = truncate_domains(grouped.domain_id, 1)
        domain_counts = top_domains.groupby(grouped.declared_group).transform("nunique")
        yield DatasetProblem(
            "group-in-several-domains",
            "sample",
            "in a group that spans domains",
            grouped.index[domain_counts > 1],
        )


def _case_collisions(paths: pd.Series) -> list[str]:
    """Return the files and folders that a case-insensitive disk would take for one."""
    files = paths.drop_duplicates().tolist()
    folders = {path.rpartition("/")[0] for path in files}
    folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    spellings = defaultdict(list)
    for path in (*files, *folders):
        spellings[normalize_unicode(path).casefold()].append(path)
    return [path for variants in spellings.values() if len(variants) > 1 for path in variants]
