"""Choose the folder for an audit's files, and write them without harming any other file."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foldproof.audit.outcome import Outcome
from foldproof.reports.review import REVIEW_NAMES, write_review_page
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, read_text, write_json, write_text
from foldproof.utils.text import format_list

DEFAULT_OUT = Path("foldproof-audit")
REPORT_FILE = "report.html"
FINDINGS_FILE = "findings.json"
_LINKS_FILE = "links.csv"
_SAMPLES_FILE = "samples.csv"
_ALL_FILES = (FINDINGS_FILE, _LINKS_FILE, _SAMPLES_FILE, REPORT_FILE)
# The top-level key by which an audit's findings.json differs from a project's.
_AUDIT_MARKER = '\n  "audit": '


def choose_output_folder(chosen: Path | None, data_folders: Sequence[Path]) -> Path:
    """Return the folder to write to, or raise if that would touch the data or others' files.

    If the default lies inside the data and nothing was `chosen`, a temporary folder is made.
    """
    out = chosen or DEFAULT_OUT
    enclosing = [
        folder for folder in data_folders if out.resolve().is_relative_to(folder.resolve())
    ]
    if enclosing:
        if chosen is None:
            return Path(tempfile.mkdtemp(prefix=f"{DEFAULT_OUT}-"))
        raise InputError(
            f"--out: expected a folder outside the data, found {out} inside {enclosing[0]}. "
            "Choose another: the data is never written to."
        )
    existing = [name for name in _ALL_FILES if (out / name).exists()]
    if existing and not is_audit_folder(out):
        raise InputError(
            f"{out}: expected an earlier audit or none of its file names, found "
            f"{format_list(existing)}. Choose another folder with --out."
        )
    return out


def is_audit_folder(folder: Path) -> bool:
    findings = folder / FINDINGS_FILE
    return findings.is_file() and _AUDIT_MARKER in read_text(findings)


def write_audit(
    out: Path, outcome: Outcome, is_private: bool = False, next_steps: Mapping[str, str] = {}
) -> int:
    """Write the audit's tables and pages, and return the number of pairs on the review page."""
    _keep_out_of_git(out, is_private)
    # Written first, since it marks the folder as an audit's.
    write_json(out / FINDINGS_FILE, _findings_json(outcome))
    write_csv(out / _SAMPLES_FILE, outcome.samples)
    write_csv(out / _LINKS_FILE, outcome.manifest.links)
    title, root = outcome.name, outcome.reading.raw.root
    n_pairs = write_review_page(out, title, outcome.manifest, outcome.fold, root, outcome.converted)
    write_text(out / REPORT_FILE, outcome.render(next_steps, n_pairs))
    return n_pairs


def _keep_out_of_git(out: Path, is_private: bool) -> None:
    """Have git ignore a new folder, or the audit's files in a folder of a private project.

    The pages show pictures, and the tables name every file.
    """
    if not out.exists():
        ignore_in_git(out)
    elif is_private:
        ignore_in_git(out, (*_ALL_FILES, *REVIEW_NAMES))


def _findings_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "audit": outcome.name,
        "verdict": outcome.verdict,
        "leaked": outcome.count_leaked(),
        **(outcome.price.to_json() if outcome.price else {}),
        "reading": [role._asdict() for role in outcome.roles],
        "not_checked": outcome.gaps,
        "findings": [finding.to_json() for finding in outcome.findings],
    }
