"""Problems of a dataset, whatever its split."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.groups import declared_columns, id_columns
from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.data.problems import DatasetProblem
from foldproof.data.readers.ids import normalize_unicode
from foldproof.splits.checks.findings import Finding
from foldproof.utils.text import format_count

LARGE_GROUP = 30


def check_dataset(manifest: Manifest) -> list[Finding]:
    findings = [
        Finding.of(code, f"{format_count(len(names), noun)} {problem}", pd.Index(names).tolist())
        for code, noun, problem, names in _problems(manifest)
        if len(names)
    ]
    if shortfalls := manifest.info.shortfalls:
        findings.append(Finding.of("incomplete-dataset", f"only {', '.join(shortfalls)}"))
    return findings


def _problems(manifest: Manifest) -> Iterator[DatasetProblem]:
    samples = manifest.by_id
    yield from manifest.modality.problems(samples)

    usable = samples[samples.unusable == ""]
    disputed = (
        usable.class_id.where(usable.class_id != NO_CLASS)
        .groupby(usable.dup_group)
        .transform("nunique")
        > 1
    )
    yield DatasetProblem(
        "conflicting-labels", "sample", "with a copy in another class", usable.index[disputed]
    )
    yield DatasetProblem(
        "case-collision", "path", "differing only in letter case", _collisions(samples.rel_path)
    )

    yield from manifest.annotation.problems(manifest)
    yield from _id_problems(manifest)
    info = manifest.info
    yield DatasetProblem(
        "unknown-group-row", "row", "of groups.csv naming no sample", info.unknown_group_rows
    )
    crowded = usable.dup_group.map(usable.dup_group.value_counts()) > LARGE_GROUP
    yield DatasetProblem(
        "large-group", "sample", f"in sets of over {LARGE_GROUP} copies", usable.index[crowded]
    )
    doubted = sorted({id_ for pair in info.contradictions for id_ in pair})
    yield DatasetProblem(
        "groups-contradicted",
        "sample",
        "looking like a copy or next frame of another group's",
        doubted,
    )
    picture = samples.dup_group
    rejected = [(a, b) for a, b, same in info.verdicts if not same and picture[a] == picture[b]]
    joined = sorted({id_ for pair in rejected for id_ in pair})
    yield DatasetProblem(
        "rejected-pair-joined",
        "sample",
        "judged different, yet joined through other copies",
        joined,
    )
    yield DatasetProblem(
        "ignored-image", manifest.modality.noun, "that no source matches", info.ignored_images
    )


def _id_problems(manifest: Manifest) -> Iterator[DatasetProblem]:
    samples, kinds = manifest.members, id_columns(manifest.samples)
    declared = samples[declared_columns(samples)] != ""
    # Among several sources, one may have no ids at all; the verdict says so.
    expected = declared.groupby(samples.get("source", samples.err)).transform("any")
    lacking = samples.index[(expected & ~declared).any(axis=1)]
    yield DatasetProblem(
        "missing-group", "sample", "with an empty id" if kinds else "without a group id", lacking
    )
    if not manifest.annotation.classes_are_groups:
        grouped = samples[samples.declared_group != ""]
        spread = (
            truncate_domains(grouped.domain_id, 1)
            .groupby(grouped.declared_group)
            .transform("nunique")
        )
        yield DatasetProblem(
            "group-in-several-domains",
            "sample",
            "in a group that spans domains",
            grouped.index[spread > 1],
        )


def _collisions(paths: pd.Series) -> list[str]:
    """Files, and folders, that a case-insensitive disk would take for one."""
    paths = paths.drop_duplicates()
    folders = {path.rpartition("/")[0] for path in paths.tolist()}
    folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    spellings = defaultdict(list)
    for path in (*paths.tolist(), *folders):
        spellings[normalize_unicode(path).casefold()].append(path)
    return [path for same in spellings.values() if len(same) > 1 for path in same]
