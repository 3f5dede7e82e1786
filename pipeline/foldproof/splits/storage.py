"""Read and write split files: JSON with one id a line, so that `git diff` shows what moved."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from foldproof import __version__
from foldproof.splits.episodes import Episodes
from foldproof.splits.model import SAMPLE_FIELDS, Fold, Split
from foldproof.utils.errors import CheckError
from foldproof.utils.files import FORMAT, read_json, write_text
from foldproof.utils.hashing import hash_value

FROZEN_VERSION = re.compile(r"v[1-9]\d*")
# A fold's name becomes a folder's, so it may not be empty, start with a dot or hold a slash.
_UNSAFE_FOLD_NAME = re.compile(r"^\.|^$|[/\\]")


def write_split(path: Path, split: Split) -> None:
    folds = {
        name: {
            "train_fingerprint": split.train_fingerprint(name),
            "counts": fold.counts,
            "domains": {part: split.domain_counts(ids) for part, ids in fold.parts.items()},
            **fold.to_json(),
        }
        for name, fold in split.folds.items()
    }
    header = {
        "format": FORMAT,
        "protocol": split.parameters["protocol"],
        "version": split.version,
        "seed": split.parameters["seed"],
        "fingerprint": split.fingerprint,
        "parent": split.parent,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "foldproof": __version__,
        "parameters": split.parameters,
        "inputs": {"samples": hash_value(split.samples), **split.inputs},
        "folds": folds,
        "sample_fields": SAMPLE_FIELDS,
    }
    # The samples are formatted here, since indented JSON would give each field a line of its own.
    lines = (b"  %b: %b" % (to_json(id_), to_json(row)) for id_, row in split.samples.items())
    samples = b",\n".join(lines).decode()
    unclosed_header = to_json(header, indent=1).decode().removesuffix("\n}")
    write_text(path, f'{unclosed_header},\n "samples": {{\n{samples}\n }}\n}}\n')


def read_split(path: Path) -> Split:
    """Read a split. Raise if it no longer matches its fingerprint or the name of its file."""
    stored = read_json(path)
    try:
        split = _parse_split(stored)
        expected = f"{path.stem} with the fingerprint {stored['fingerprint']}"
        found = f"{split.version} with the fingerprint {split.fingerprint}"
    except (KeyError, TypeError, AttributeError) as error:
        raise _edited_error(path, "a whole split", f"one with a part missing ({error})") from None
    if found != expected:
        raise _edited_error(path, expected, found)
    unsafe_names = [name for name in split.folds if _UNSAFE_FOLD_NAME.search(name)]
    if unsafe_names:
        raise _edited_error(path, "folds that can name a folder", f"'{unsafe_names[0]}'")
    return split


def _parse_split(stored: dict[str, Any]) -> Split:
    folds = {
        name: Fold(
            train=fold["train"],
            val=fold["val"],
            test=fold["test"],
            withheld=fold["withheld"],
            held_out=fold["held_out"],
            episodes=Episodes(**fold["episodes"]) if "episodes" in fold else None,
            queries=fold.get("queries", {}),
            role=fold.get("role", {}),
        )
        for name, fold in stored["folds"].items()
    }
    inputs = {name: sha for name, sha in stored["inputs"].items() if name != "samples"}
    return Split(
        stored["version"], stored["parameters"], stored["samples"], folds, inputs, stored["parent"]
    )


def _edited_error(path: Path, expected: str, found: str) -> CheckError:
    return CheckError(
        f"{path} was edited [split-edited]: expected {expected}, found {found}. Restore it "
        f"with `git checkout -- {path}`. To change a split, set a new `split.version`."
    )


def frozen_versions(folder: Path) -> list[str]:
    """Return the versions that `folder` holds (v1, v2, ...), in the order of their numbers."""
    names = (path.stem for path in folder.glob("v*.json"))
    return sorted(filter(FROZEN_VERSION.fullmatch, names), key=version_number)


def version_number(version: str) -> int:
    """Return the number of a frozen version, such as 3 for "v3"."""
    return int(version.removeprefix("v"))
