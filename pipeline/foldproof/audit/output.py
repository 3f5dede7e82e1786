"""Choose the folder for an audit's files, and write them without harming any other file."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from foldproof.audit.given_split import GivenSplit
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.findings import Finding
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, read_text, write_json
from foldproof.utils.text import format_list

REPORT_FILE = "report.html"
_FINDINGS_FILE = "findings.json"
_LINKS_FILE = "links.csv"
_SAMPLES_FILE = "samples.csv"
_ALL_FILES = (_FINDINGS_FILE, _LINKS_FILE, _SAMPLES_FILE, REPORT_FILE)
# The top-level key by which an audit's findings.json differs from a project's.
_AUDIT_MARKER = '\n  "audit": '


def choose_output_folder(chosen: Path | None, default: Path, data_folders: Sequence[Path]) -> Path:
    """Return the folder to write to, or raise if that would touch the data or others' files.

    If `default` lies inside the data and nothing was `chosen`, a temporary folder is made.
    """
    out = chosen or default
    enclosing = [
        folder for folder in data_folders if out.resolve().is_relative_to(folder.resolve())
    ]
    if enclosing:
        if chosen is None:
            return Path(tempfile.mkdtemp(prefix=f"{default}-"))
        raise InputError(
            f"--out: expected a folder outside the data, found {out} inside {enclosing[0]}. "
            "Choose another: the data is never written to."
        )
    existing = [name for name in _ALL_FILES if (out / name).exists()]
    is_earlier_audit = _FINDINGS_FILE in existing and _AUDIT_MARKER in read_text(
        out / _FINDINGS_FILE
    )
    if existing and not is_earlier_audit:
        raise InputError(
            f"{out}: expected an earlier audit or none of its file names, found "
            f"{format_list(existing)}. Choose another folder with --out."
        )
    return out


def keep_out_of_git(out: Path, is_private: bool) -> None:
    """Have git ignore a new folder, or the audit's files in a folder of a private project.

    The report shows pictures, and the tables name every file.
    """
    if not out.exists():
        ignore_in_git(out)
    elif is_private:
        ignore_in_git(out, _ALL_FILES)


def write_findings(out: Path, data_name: str, findings: list[Finding], gaps: list[str]) -> None:
    """Write findings.json. `gaps` says what could not be checked."""
    content = {
        "audit": data_name,
        "not_checked": gaps,
        "findings": [finding.to_json() for finding in findings],
    }
    write_json(out / _FINDINGS_FILE, content)


def write_tables(out: Path, manifest: Manifest, split: GivenSplit) -> None:
    """Write samples.csv, whose `split` names every part that a sample is in, and links.csv."""
    samples = manifest.by_id
    membership = {part: samples.index.isin(ids) for part, ids in split.parts.items()}
    parts = [
        ";".join(part for part, is_member in membership.items() if is_member[row])
        for row in range(len(samples))
    ]
    table = manifest.samples_table().assign(split=parts, class_name=samples.class_name.to_numpy())
    write_csv(out / _SAMPLES_FILE, table)
    write_csv(out / _LINKS_FILE, manifest.links)
