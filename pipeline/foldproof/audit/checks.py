"""Check the user's split, and ask what only the links between the samples can show to matter."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from posixpath import dirname

import pandas as pd

from foldproof.data.fields.hints import part_named, suggests_parts
from foldproof.data.layouts.roles import FIELD
from foldproof.data.manifest.groups import POSSIBLE_PREFIX
from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import are_file_names
from foldproof.data.reading.given_split import GivenSplit
from foldproof.data.reading.inventory import FEW_FILES, is_text
from foldproof.data.reading.options import NONE, short_path
from foldproof.data.reading.questions import ask_about_reading, ignore_option
from foldproof.data.reading.reader import Reading
from foldproof.splits.checks.dataset import check_dataset
from foldproof.splits.checks.findings import SPLIT_AGAIN, Finding, Severity
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.checks.questions import ask_about_ids
from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count, format_list

# What reports call the one fold that the user's split makes.
FOLD_NAME = "given"
_SEVERITY_ORDER = ("error", "question", "warning")
_MAX_UNNAMED_PARTS = 3
_MAX_FOLDS = 10
_MAX_NAMED_PATHS = 20


def to_fold(split: GivenSplit, manifest: Manifest) -> Fold:
    """Return the split as a fold, which withholds broken files and those in no part."""
    samples = manifest.by_id
    broken = samples.unusable[samples.err != ""].to_dict()
    train, val, test = (
        [sample_id for sample_id in split.parts.get(part, []) if sample_id not in broken]
        for part in PARTS
    )
    unlisted = samples.index.difference(train + val + test)
    return Fold(train, val, test, dict.fromkeys(unlisted, IN_NO_LIST) | broken)


def run_checks(reading: Reading, manifest: Manifest, fold: Fold | None) -> list[Finding]:
    """Return the findings on the split and on the dataset: errors, questions, then warnings."""
    findings = [
        Finding.of(code, message, names, advice)
        for code, message, advice, names in ask_about_reading(reading)
    ]
    if fold:
        findings += _check_split(reading.split, manifest, fold)
        findings += ask_about_ids(manifest, {FOLD_NAME: fold})
        findings += _ask_about_broken_samples(reading, manifest)
        findings += _ask_about_unassigned(reading, manifest, fold)
    elif reading.options.part != NONE:
        findings += _ask_about_possible_parts(reading, manifest)
    findings += [finding for finding in check_dataset(manifest) if finding.code != "missing-class"]
    return sorted(findings, key=lambda finding: _SEVERITY_ORDER.index(finding.severity))


def list_gaps(reading: Reading, manifest: Manifest) -> list[str]:
    """Return what the verdict does not cover."""
    split = reading.split
    gaps = not_checked(manifest)
    if not split.parts:
        gaps.append("no split was given")
    if split.missing:
        gaps.append(f"{format_count(len(split.missing), 'listed sample')} not in the data")
    if others := [source.description for source, contradicts in split.rivals if not contradicts]:
        gaps.append(f"the other split in {format_list(others, 1, '; ')}")
    for table, _ in reading.files.row_tables[:1]:
        gaps += [
            f"the files that `{name}` names, which were not found"
            for name, cells in table.cells.head(_MAX_NAMED_PATHS).items()
            if are_file_names(cells)
        ]
    return [*gaps, *reading.notes]


def _check_split(split: GivenSplit, manifest: Manifest, fold: Fold) -> Iterator[Finding]:
    # A sample without a label, or with a faulty one, can leak like any other.
    all_included = replace(manifest, samples=manifest.samples.assign(excluded=""))
    for finding in check_folds(all_included, {FOLD_NAME: fold}):
        if finding.code == "no-test-part" and "test" not in split.parts and fold.val:
            yield replace(finding, severity="warning", folds=[], message="no test part was given")
        elif (
            finding.message == "the train part is empty" and "train" not in split.parts and fold.val
        ):
            yield replace(finding, severity="warning", folds=[], message="no train part was given")
        elif finding.message == "the val part is empty" and "val" not in split.parts:
            yield Finding.of("no-validation-part", "no validation part was given")
        else:
            advice = finding.advice.replace(SPLIT_AGAIN, "`foldproof fix` does that for you.")
            yield replace(finding, folds=[], advice=advice)
    # A download may list more than it holds. The user's own list must not.
    severity: Severity = "error" if split.is_explicit else "warning"
    for code, names, description in (
        ("missing-file", split.missing, "listed, but not in the data"),
        ("ambiguous-line", split.ambiguous, "listed by a name that fits several files"),
    ):
        if names:
            finding = Finding.of(
                code, f"{format_count(len(set(names)), 'sample')} {description}", names
            )
            yield replace(finding, severity=severity)


def _ask_about_broken_samples(reading: Reading, manifest: Manifest) -> Iterator[Finding]:
    """Ask about files of a part that another program may read. An error page is no sample."""
    samples = manifest.by_id
    if "line" in samples:
        return
    broken = samples[(samples.err != "") & (samples.file_size > 0)]
    broken = broken[broken.index.isin(reading.split.parts_by_id())]
    paths = [path for path in broken.rel_path.unique() if not is_text(reading.raw.root / path)]
    if paths:
        yield Finding.of(
            "unread-file",
            f"{format_count(len(paths), 'file')} of the split cannot be read, and may be copies",
            paths,
            "Mend or convert them.\n"
            f"If your own code skips them too: --ignore {shlex.join(paths[:_MAX_NAMED_PATHS])}",
        )


def _ask_about_unassigned(reading: Reading, manifest: Manifest, fold: Fold) -> Iterator[Finding]:
    """Ask about samples in no part, if to train on them or to test on them would leak."""
    if reading.split.is_explicit or reading.options.recipe:
        return
    samples = manifest.by_id
    unassigned = samples.loc[[id_ for id_, reason in fold.withheld.items() if reason == IN_NO_LIST]]
    # A whole folder in no part may be one whose name was not understood.
    assigned = samples.loc[[*fold.train, *fold.val, *fold.test]]
    folders = set(map(dirname, assigned.rel_path))
    is_apart = ~unassigned.rel_path.map(dirname).isin(folders) | (not reading.split.locations)
    linked = unassigned[is_apart & unassigned.group.isin(assigned.group)]
    # A few examples beside the README are no part.
    if len(linked) and len(unassigned) > min(FEW_FILES, len(samples) / 20):
        paths = sorted(set(linked.rel_path))
        tops = sorted({_outermost_free_folder(path, folders) for path in paths})
        is_short = len(tops) <= _MAX_NAMED_PATHS
        to_leave_out = ignore_option(tops) if is_short else "name the parts without them."
        yield Finding.of(
            "unassigned-samples",
            f"{format_count(len(linked), 'sample')} in no part belong with samples of the split",
            linked.index,
            "If they are trained or tested on, name all the parts with --train, --val and --test.\n"
            f"If not: {to_leave_out}",
        )


def _outermost_free_folder(path: str, used_folders: set[str]) -> str:
    """Return the shortest start of `path` below which no sample has a part."""
    names = path.split("/")
    starts = ("/".join(names[:depth]) for depth in range(1, len(names)))
    return next(
        (s for s in starts if not any(f"{f}/".startswith(f"{s}/") for f in used_folders)), path
    )


def _ask_about_possible_parts(reading: Reading, manifest: Manifest) -> Iterator[Finding]:
    """Ask about folders, tables or a column that could be the parts, if a group crosses them."""
    samples = manifest.by_id
    links = [
        samples.group,
        *(samples[name] for name in samples if name.startswith(POSSIBLE_PREFIX)),
    ]
    for description, values, option in _possible_parts(reading, samples):
        crosses = pd.Series(False, samples.index)
        for link in links:
            crosses |= (
                values[values != ""].groupby(link[link != ""]).transform("nunique") > 1
            ).reindex(samples.index, fill_value=False)
        if n_crossing := int(crosses.sum()):
            yield Finding.of(
                "possible-parts",
                f"{description} may be the parts, and {format_count(n_crossing, 'sample')} "
                "in them belong with one in another",
                samples.index[crosses],
                f"If they are, say which is tested on: {option}\nIf there is no split: --part none",
            )
            return


def _possible_parts(
    reading: Reading, samples: pd.DataFrame
) -> Iterator[tuple[str, pd.Series, str]]:
    """Yield what could be the parts, each sample's value in it, and the option that says so."""
    label_fields = FIELD.findall(reading.settings.used_sources[0].label or "")
    for field in reading.labels.field_roles:
        values = field.values.reindex(samples.index, fill_value="")
        counts = values[values != ""].value_counts()
        if field.is_column:
            is_possible = suggests_parts(field.name) and len(counts) <= _MAX_FOLDS
        else:
            is_class = field.name in label_fields and not any(map(part_named, counts.index))
            is_folder = re.fullmatch(r"folder\d+", field.name)
            is_possible = bool(is_folder) and len(counts) <= _MAX_UNNAMED_PARTS and not is_class
        if is_possible and len(counts) > 1:
            option = shlex.quote(f"{field.name}={counts.index[-1]}")
            yield (
                f"`{field.name}` ({format_list(sorted(counts.index))})",
                values,
                f"--part {option}",
            )

    ids_by_table = {table.path: reading.samples_in(table) for table in reading.tables}
    sizes = {path: len(ids) for path, ids in ids_by_table.items() if 0 < len(ids) < len(samples)}
    if 1 < len(sizes) <= _MAX_UNNAMED_PARTS:
        *others, smallest = sorted(sizes, key=lambda path: -sizes[path])
        values = pd.Series({id_: path.name for path in sizes for id_ in ids_by_table[path]})
        option = shlex.join(["--train", *map(short_path, others), "--test", short_path(smallest)])
        yield (
            format_list(path.name for path in sizes),
            values.reindex(samples.index, fill_value=""),
            option,
        )
