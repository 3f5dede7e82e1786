"""From a folder and a split to findings, tables and a report."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foldproof.audit.folder import walk_all
from foldproof.audit.given import GivenSplit, read_given_split
from foldproof.audit.reading import Layout, Parts, Read, read_samples
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.convert import converted
from foldproof.data.manifest.curated import Curated
from foldproof.data.manifest.labelling import label_entries
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import TABLE_SUFFIXES
from foldproof.reports.page import ReportContent, render_page
from foldproof.reports.summary import describe_labels, describe_links, verdict
from foldproof.splits.checks.dataset import check_dataset
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.model import Fold
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import ignore_in_git, read_text, write_json, write_text
from foldproof.utils.parts import PART_NAMES, TEST_ROLES, Part
from foldproof.utils.store import user_store
from foldproof.utils.text import format_count, format_list

DEFAULT_OUT = Path("foldproof-audit")
_OUTPUTS = ("findings.json", "links.csv", "samples.csv", "report.html")
_FOLD = "given"
_TABLES = (*TABLE_SUFFIXES, ".txt")


@dataclass(frozen=True)
class Request:
    path: Path
    parts: Mapping[Part, Sequence[Path]]
    groups: Path | None = None
    pairs: Path | None = None
    layout: Layout = Layout()  # noqa: RUF009 - a tuple
    out: Path | None = None
    # Whether `out` lies in a private project.
    is_private: bool = False


def audit(request: Request) -> None:
    parts: dict[str, list[Path]] = {
        part: [_absolute(p) for p in paths] for part, paths in request.parts.items() if paths
    }
    path, named = _absolute(request.path), [p for paths in parts.values() for p in paths]
    if not path.is_dir() and not (path.is_file() and path.name.lower().endswith(_TABLES)):
        raise InputError(
            f"Expected a folder or a table at {request.path}, found none. Check the path."
        )
    folders = [place for place in (path, *named) if place.is_dir()]
    out = _output_folder(request.out, folders)
    raw = walk_all(folders if path.is_dir() else [path.parent, *folders])
    read = read_samples(raw, request.layout, parts, _tables(raw, path, named))
    with tempfile.TemporaryDirectory() as scratch:
        manifest, given = _examine(request, raw, read, parts, Path(scratch))
        folds = {_FOLD: given.fold(manifest)} if given.parts else {}
        findings = _findings(manifest, given, folds)
        gaps = not_checked(manifest) + ["no split was given"] * (not folds)
        title = f"Audit of {path.name}"
        page = render_page(
            ReportContent(title, raw.root, Path(scratch), manifest, folds, findings, gaps)
        )

    # The report shows pictures, and the tables name every file.
    if not out.exists():
        ignore_in_git(out)
    elif request.is_private:
        ignore_in_git(out, _OUTPUTS)
    # Written first, since it marks the folder as an audit's.
    content = {"audit": request.path.name, "not_checked": gaps}
    write_json(out / "findings.json", content | {"findings": [each.to_json() for each in findings]})
    _write_tables(out, manifest, given)
    write_text(out / "report.html", page)

    for fold in folds.values():
        print("Split: " + "  ".join(f"{part} {len(ids):,}" for part, ids in fold.parts.items()))
    print(*describe_links(manifest), *findings, sep="\n")
    closing = f"{verdict(findings, bool(folds), gaps)}\nReport: {out / 'report.html'}"
    if any(finding.severity == "error" for finding in findings):
        raise CheckError(closing)
    print(closing)


def _tables(raw: RawFolder, path: Path, named: list[Path]) -> list[str]:
    """Where there is nothing else to list, the parts' files are tables of samples."""
    if path.is_dir() and detect_modality(raw.files):
        return []
    tables = [p for p in named if p.name.lower().endswith(TABLE_SUFFIXES) and raw.root in p.parents]
    tables = tables if path.is_dir() else [path]
    return list({table.relative_to(raw.root).as_posix(): None for table in tables})


def _examine(
    request: Request, raw: RawFolder, read: Read, parts: Parts, scratch: Path
) -> tuple[Manifest, GivenSplit]:
    curated = Curated(groups=request.groups, pairs=request.pairs)
    labels = label_entries(read.settings, read.found, raw, curated)
    print(describe_labels(labels), *(f"  {note}" for note in read.notes), sep="\n", flush=True)
    labels = converted(labels, read.settings, raw.root, scratch)
    samples = labels.samples.set_index("sample_id")
    names = PART_NAMES | dict.fromkeys(TEST_ROLES, "test")
    paths, own = samples.rel_path.to_dict(), samples.split.map(names).dropna().to_dict()
    given = read.given or read_given_split(raw.root, paths, parts, own)
    return build_manifest(labels, read.settings, raw.root, scratch, user_store()), given


def _findings(manifest: Manifest, given: GivenSplit, folds: Mapping[str, Fold]) -> list[Finding]:
    # A sample without a label, or with a faulty one, can leak like any other.
    everything = replace(manifest, samples=manifest.samples.assign(excluded=""))
    findings = [replace(each, folds=[]) for each in check_folds(everything, folds)]
    if folds and "val" not in given.parts:
        findings = [each for each in findings if each.message != "the val part is empty"]
        findings.append(Finding.of("no-validation-part", "no validation part was given"))
    if given.ambiguous:
        problem = f"{format_count(len(given.ambiguous), 'line')} fitting several files"
        findings.append(Finding.of("ambiguous-line", problem, given.ambiguous))
    findings += [each for each in check_dataset(manifest) if each.code != "missing-class"]
    return sorted(findings, key=lambda each: each.severity != "error")


def _write_tables(out: Path, manifest: Manifest, given: GivenSplit) -> None:
    samples = manifest.by_id
    membership = [samples.index.isin(ids) for ids in given.parts.values()]
    parts = [
        ";".join(part for part, member in zip(given.parts, membership, strict=True) if member[row])
        for row in range(len(samples))
    ]
    table = manifest.samples_table().assign(split=parts, class_name=samples.class_name.to_numpy())
    write_csv(out / "samples.csv", table)
    write_csv(out / "links.csv", manifest.links)


def _absolute(path: Path) -> Path:
    """Without following links, which would move a linked part folder out of its dataset."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _output_folder(chosen: Path | None, folders: Sequence[Path]) -> Path:
    out = chosen or DEFAULT_OUT
    place = out.resolve()
    if inside := [f for f in folders if f.resolve() == place or f.resolve() in place.parents]:
        if chosen is None:
            return Path(tempfile.mkdtemp(prefix=f"{DEFAULT_OUT}-"))
        raise InputError(
            f"--out: expected a folder outside the data, found {out} inside {inside[0]}. "
            "Choose another: the data is never written to."
        )
    present, marker = [name for name in _OUTPUTS if (out / name).exists()], out / "findings.json"
    if present and not (marker.exists() and '\n  "audit": ' in read_text(marker)):
        raise InputError(
            f"{out}: expected an earlier audit or none of its file names, found "
            f"{format_list(present)}. Choose another folder with --out."
        )
    return out
