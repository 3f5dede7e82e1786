"""Ask about ids that could hide a leak. A possible id that crosses no split needs no question."""

import shlex
from collections.abc import Iterator, Mapping

import pandas as pd

from foldproof.data.manifest.groups import (
    LEADING_ZEROS,
    POSSIBLE_PREFIX,
    columns_with,
    declared_id_columns,
)
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities.base import UNKNOWN_PATIENT
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.tables import place_samples
from foldproof.splits.model import Fold
from foldproof.utils.text import format_count, format_list


def ask_about_ids(
    manifest: Manifest, folds: Mapping[str, Fold], command: str = ""
) -> list[Finding]:
    """Return a question for each doubtful id. `command` is what its options are to follow."""
    questions = list(_ask_about_group_rows(manifest))
    samples = manifest.by_id
    start = f"{command} ".lstrip()
    crossing = {}
    for column in columns_with(POSSIBLE_PREFIX, samples):
        known = samples.loc[samples[column] != "", ["sample_id", "group", column]]
        if column == POSSIBLE_PREFIX + UNKNOWN_PATIENT:
            questions += _ask_about_patients(known, folds, start)
            continue
        if ids := {id_ for fold in folds.values() for id_ in _crossing(known, column, fold)}:
            crossing[column.removeprefix(POSSIBLE_PREFIX)] = samples[column][sorted(ids)]
    if LEADING_ZEROS in crossing:
        questions.append(_ask_about_zeros(crossing.pop(LEADING_ZEROS), start))
    if crossing:
        questions.append(_ask_about_fields(crossing, start))
    return questions


def _ask_about_group_rows(manifest: Manifest) -> Iterator[Finding]:
    """Ask if rows of groups.csv fit no sample while samples have no row: they may be the same."""
    samples, rows = manifest.members, manifest.info.unknown_group_rows
    n_without_id = int((samples[declared_id_columns(samples)[0]] == "").sum()) if rows else 0
    if n_without_id:
        yield Finding.of(
            "unmatched-rows",
            f"groups.csv has {format_count(len(rows), 'row')} that fit no sample, and no row for "
            f"{format_count(n_without_id, 'sample')}",
            rows,
            "Correct their paths, or remove the rows of files that are not here.",
        )


def _crossing(samples: pd.DataFrame, column: str, fold: Fold) -> Iterator[str]:
    """Yield the samples whose value lies in two parts, unless one group already holds them all."""
    placed = place_samples(samples, fold)
    counts = placed.groupby(column)[["part", "group"]].transform("nunique")
    yield from placed.sample_id[(counts > 1).all(axis=1)]


def _ask_about_patients(
    unknown: pd.DataFrame, folds: Mapping[str, Fold], command: str
) -> Iterator[Finding]:
    """Ask about samples whose patient is unknown: any sample of another part may be that person."""
    if ids := {id_ for fold in folds.values() for id_ in place_samples(unknown, fold).sample_id}:
        yield Finding.of(
            "unknown-patient",
            f"the headers of {format_count(len(ids), 'sample')} give no patient, or one id to "
            "several people",
            ids,
            f"If a column or a folder names the patient: {command}--group FIELD\n"
            f"If PatientID is right as it stands: {command}--group dicom_record\n"
            f"If each person's files share a study UID: {command}--not-group {UNKNOWN_PATIENT}",
        )


def _ask_about_zeros(values: pd.Series, command: str) -> Finding:
    return Finding.of(
        "possible-id",
        f"ids such as {format_list(values.unique(), 3)} are written with leading zeros in one part "
        "and without them in another",
        values.index,
        f"If 007 is 7: {command}--set leading_zeros=ignore\n"
        f"If not: {command}--set leading_zeros=keep",
    )


def _ask_about_fields(crossing: Mapping[str, pd.Series], command: str) -> Finding:
    """Ask one question about all the fields, each with its values that cross the split."""
    quoted = {name: name if name.endswith("#") else shlex.quote(name) for name in crossing}
    answers = [
        f"If `{name}` ({format_list(values.unique(), 3)}) is a patient, a video or the like: "
        f"{command}--group {quoted[name]}"
        for name, values in crossing.items()
    ]
    others = "not" if len(crossing) == 1 else "none is"
    answers.append(f"If {others}: {command}--not-group {' '.join(quoted.values())}")
    names = format_list(f"`{name}`" for name in crossing)
    message = f"{names} may be an id, with values that lie in two parts"
    ids = {id_ for values in crossing.values() for id_ in values.index}
    return Finding.of("possible-id", message, ids, "\n".join(answers))
