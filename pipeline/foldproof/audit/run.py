"""Run an audit: read the data and its split, check both, and report the findings."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foldproof.audit.given_split import GivenSplit, PartPaths, read_given_split
from foldproof.audit.output import (
    REPORT_FILE,
    choose_output_folder,
    keep_out_of_git,
    write_findings,
    write_tables,
)
from foldproof.audit.reading import Reading, ReadOptions, read_samples, walk_folders
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.convert import convert_dataset
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import label_entries
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import TABLE_SUFFIXES
from foldproof.reports.page import ReportContent, render_page
from foldproof.reports.summary import describe_labels, describe_links, verdict
from foldproof.splits.checks.dataset import check_dataset
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.model import Fold
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import write_text
from foldproof.utils.parts import PART_NAMES, TEST_ROLES, Part
from foldproof.utils.store import user_store
from foldproof.utils.text import format_count

DEFAULT_OUT = Path("foldproof-audit")
# What the report calls the one fold that the user's split makes.
_FOLD_NAME = "given"
# A file that is named as the data must be a table, which may also be saved as text.
_DATA_FILE_SUFFIXES = (*TABLE_SUFFIXES, ".txt")


@dataclass(frozen=True)
class AuditRequest:
    """The arguments of `foldproof audit`."""

    # The data: a folder or a table.
    path: Path
    # For each part, its folders, list files or tables.
    parts: Mapping[Part, Sequence[Path]]
    # The user's tables of group ids, and of verdicts on near-copies.
    groups: Path | None = None
    pairs: Path | None = None
    layout: ReadOptions = ReadOptions()  # noqa: RUF009 - a tuple
    out: Path | None = None
    # Whether `out` lies in a private project.
    is_private: bool = False


def audit(request: AuditRequest) -> None:
    """Check the data, write the report and print a summary. Raise `CheckError` on any error."""
    path = _absolute(request.path)
    is_table = path.is_file() and path.name.lower().endswith(_DATA_FILE_SUFFIXES)
    if not path.is_dir() and not is_table:
        raise InputError(
            f"Expected a folder or a table at {request.path}, found none. Check the path."
        )
    part_paths: PartPaths = {
        part: list(map(_absolute, paths)) for part, paths in request.parts.items() if paths
    }
    locations = [path, *(location for paths in part_paths.values() for location in paths)]
    folders = [location for location in locations if location.is_dir()]
    out = choose_output_folder(request.out, DEFAULT_OUT, folders)
    raw = walk_folders([path.parent, *folders] if is_table else folders)
    reading = read_samples(raw, path, request.layout, part_paths)

    with tempfile.TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        labels = _label_and_convert(request, reading, raw, scratch)
        split = reading.split or _read_split_of_labels(labels, raw, part_paths)
        manifest = build_manifest(labels, reading.settings, raw.root, scratch, user_store())
        folds = {_FOLD_NAME: split.to_fold(manifest)} if split.parts else {}
        findings = _run_checks(manifest, split, folds)
        gaps = not_checked(manifest)
        if not folds:
            gaps = [*gaps, "no split was given"]
        title = f"Audit of {path.name}"
        page = render_page(ReportContent(title, raw.root, scratch, manifest, folds, findings, gaps))

    keep_out_of_git(out, request.is_private)
    # Written first, since it marks the folder as an audit's.
    write_findings(out, request.path.name, findings, gaps)
    write_tables(out, manifest, split)
    write_text(out / REPORT_FILE, page)

    for fold in folds.values():
        print("Split: " + "  ".join(f"{part} {len(ids):,}" for part, ids in fold.parts.items()))
    print(*describe_links(manifest), *findings, sep="\n")
    conclusion = f"{verdict(findings, bool(folds), gaps)}\nReport: {out / REPORT_FILE}"
    if any(finding.severity == "error" for finding in findings):
        raise CheckError(conclusion)
    print(conclusion)


def _label_and_convert(
    request: AuditRequest, reading: Reading, raw: RawFolder, scratch: Path
) -> LabelledSamples:
    """Give the samples their classes and groups, print those, and convert their annotations."""
    curated = CuratedFiles(groups=request.groups, pairs=request.pairs)
    labels = label_entries(reading.settings, reading.sources, raw, curated)
    print(describe_labels(labels), *(f"  {note}" for note in reading.notes), sep="\n", flush=True)
    return convert_dataset(labels, reading.settings, raw.root, scratch)


def _read_split_of_labels(
    labels: LabelledSamples, raw: RawFolder, part_paths: PartPaths
) -> GivenSplit:
    """Read the split of samples whose sources may declare a part for each."""
    samples = labels.samples.set_index("sample_id")
    part_by_name = PART_NAMES | dict.fromkeys(TEST_ROLES, "test")
    declared_parts = samples.split.map(part_by_name).dropna().to_dict()
    return read_given_split(raw.root, samples.rel_path.to_dict(), part_paths, declared_parts)


def _run_checks(manifest: Manifest, split: GivenSplit, folds: Mapping[str, Fold]) -> list[Finding]:
    """Return the findings on the split and on the dataset, errors first."""
    # A sample without a label, or with a faulty one, can leak like any other.
    all_included = replace(manifest, samples=manifest.samples.assign(excluded=""))
    # There is only one fold, so findings need not name it.
    findings = [replace(finding, folds=[]) for finding in check_folds(all_included, folds)]
    if folds and "val" not in split.parts:
        findings = [finding for finding in findings if finding.message != "the val part is empty"]
        findings.append(Finding.of("no-validation-part", "no validation part was given"))
    if split.ambiguous:
        message = f"{format_count(len(split.ambiguous), 'line')} fitting several files"
        findings.append(Finding.of("ambiguous-line", message, split.ambiguous))
    findings += [finding for finding in check_dataset(manifest) if finding.code != "missing-class"]
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _absolute(path: Path) -> Path:
    """Make a path absolute. Following links would move a linked part folder out of its dataset."""
    return Path(os.path.abspath(path))  # noqa: PTH100
