"""Split files: one id a line, so that `git diff` shows what moved."""

import re
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from foldproof import __version__
from foldproof.splits.episodes import Episodes
from foldproof.splits.model import SAMPLE_FIELDS, Fold, Split
from foldproof.utils.errors import CheckError
from foldproof.utils.files import FORMAT, read_json, write_text
from foldproof.utils.hashing import hash_value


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
    head = {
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
    lines = (b"  %b: %b" % (to_json(id_), to_json(row)) for id_, row in split.samples.items())
    samples, opening = (
        b",\n".join(lines).decode(),
        to_json(head, indent=1).decode().removesuffix("\n}"),
    )
    write_text(path, f'{opening},\n "samples": {{\n{samples}\n }}\n}}\n')


def read_split(path: Path) -> Split:
    """The split, provided that its content is still what its fingerprint says."""
    stored = read_json(path)
    try:
        folds = {
            name: Fold(
                fold["train"],
                fold["val"],
                fold["test"],
                fold["withheld"],
                fold["held_out"],
                Episodes(**fold["episodes"]) if "episodes" in fold else None,
                fold.get("queries", {}),
                fold.get("role", {}),
            )
            for name, fold in stored["folds"].items()
        }
        inputs = {name: sha for name, sha in stored["inputs"].items() if name != "samples"}
        split = Split(
            stored["version"],
            stored["parameters"],
            stored["samples"],
            folds,
            inputs,
            stored["parent"],
        )
        expected = f"{path.stem} with the fingerprint {stored['fingerprint']}"
        found = f"{split.version} with the fingerprint {split.fingerprint}"
    except (KeyError, TypeError, AttributeError) as error:
        expected, found = "a whole split", f"one with a part missing ({error})"
    if found == expected and (odd := [n for n in folds if re.search(r"^\.|^$|[/\\]", n)]):
        expected, found = "folds that can name a folder", f"'{odd[0]}'"
    if found != expected:
        raise CheckError(
            f"{path} was edited [split-edited]: expected {expected}, found {found}. Restore it "
            f"with `git checkout -- {path}`. To change a split, set a new `split.version`."
        )
    return split


def frozen_versions(folder: Path) -> list[str]:
    """v1, v2, ... in the order of their numbers."""
    names = (path.stem for path in folder.glob("v*.json"))
    return sorted((n for n in names if re.fullmatch(r"v[1-9]\d*", n)), key=lambda n: int(n[1:]))
