"""Drawing a split once, and from then on only verifying it against its inputs."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from foldproof.splits.differences import (
    input_differences,
    parameter_differences,
    sample_differences,
)
from foldproof.splits.model import DRAFT, Split, sample_records
from foldproof.splits.protocols import AnyProtocol
from foldproof.splits.protocols.base import PAIRS, Protocol
from foldproof.splits.storage import frozen_versions, read_split, write_split
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.text import format_count, format_list


def draw_or_verify_split(
    protocol: Protocol,
    manifest: Manifest,
    folder: Path,
    curated: Path,
    store: Path,
    known: str | None = None,
) -> tuple[Split, bool]:
    """The split that `protocol.version` names, and whether it was written just now.

    `known` is the fingerprint that this version has had, should its file be gone.
    """
    path = folder / f"{protocol.version}.json"
    listed = read_lists(protocol, manifest, curated)
    inputs = list_hashes(listed)
    if path.exists() and protocol.version != DRAFT:
        return verified_split(protocol, manifest, folder, inputs), False
    lineage = _lineage(protocol, folder, inputs)
    split = Split(
        protocol.version,
        protocol.parameters,
        sample_records(manifest),
        protocol.draw(manifest, lineage, listed, store),
        inputs,
        lineage[-1].version if lineage else None,
    )
    if known not in (None, split.fingerprint):
        raise CheckError(
            f"Expected the frozen split {path}, found it gone [split-deleted], and today's inputs "
            "draw another. Restore the file (in a private project, with `dvc pull`). To start "
            "afresh, remove the benchmark's folder in metrics/."
        )
    # An unchanged draft keeps its bytes, creation time included.
    unchanged = path.exists() and _is_intact_copy(path, split)
    if not unchanged:
        write_split(path, split)
    return split, not unchanged


def verified_split(
    protocol: Protocol, manifest: Manifest, folder: Path, inputs: Mapping[str, str] | None = None
) -> Split:
    """The stored split, provided that it was drawn from today's parameters and data."""
    path = folder / f"{protocol.version}.json"
    split = read_split(path)
    differences = [
        *parameter_differences(_parameters(split), protocol.parameters),
        *input_differences(split.inputs, inputs or {}),
        *sample_differences(split.samples, sample_records(manifest)),
    ]
    if not differences:
        return split
    if protocol.version == DRAFT:
        raise CheckError(f"{path} is out of date: {differences[0]}. Run `dvc repro`.")
    following = f"v{int(frozen_versions(folder)[-1][1:]) + 1}"
    raise CheckError(
        f"{path} is frozen, and its inputs have changed:\n"
        + "".join(f"  - {difference}\n" for difference in differences)
        + f"Set `split.version: {following}` in params.yaml to draw a new split beside it (or "
        f"`draft` to explore), or undo the change. {protocol.version} was left as it is."
    )


def _parameters(split: Split) -> dict[str, object]:
    """A stored split's parameters, with the defaults of any that were added since."""
    return TypeAdapter[Protocol](AnyProtocol).validate_python(split.parameters).parameters


def _is_intact_copy(path: Path, split: Split) -> bool:
    try:
        return read_split(path).fingerprint == split.fingerprint
    except CheckError, InputError:
        return False


def _lineage(protocol: Protocol, folder: Path, inputs: Mapping[str, str]) -> list[Split]:
    """The previous version and its parents, oldest first, if only the data has changed since."""
    if protocol.version == DRAFT:
        return []
    earlier = [
        name for name in frozen_versions(folder) if int(name[1:]) < int(protocol.version[1:])
    ]
    lineage = [read_split(folder / f"{name}.json") for name in earlier[-1:]]
    if not lineage or (_parameters(lineage[0]), lineage[0].inputs) != (protocol.parameters, inputs):
        return []
    while lineage[0].parent in earlier[: earlier.index(lineage[0].version)]:
        lineage.insert(0, read_split(folder / f"{lineage[0].parent}.json"))
    return lineage


def list_hashes(listed: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: hash_value(sorted(ids)) for name, ids in listed.items()}


def read_lists(protocol: Protocol, manifest: Manifest, curated: Path) -> dict[str, list[str]]:
    samples = manifest.samples
    lists: dict[str, list[str]] = {}
    if not protocol.list_files:
        return lists
    finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
    for name, part in protocol.list_files:
        path = curated / name
        if not path.is_file() or ".." in Path(name).parts or curated not in path.parents:
            raise InputError(
                f"split.lists: expected '{name}' inside {curated}, found no such file there. "
                "Copy the list into that folder, where DVC tracks it."
            )
        listed = read_list(path, finder, part)
        # A paper's list names images that a part of the dataset cannot have.
        may_lack = part == PAIRS and manifest.info.shortfalls
        for lines, problem in (
            ({} if may_lack else listed.missing, "no sample"),
            (listed.ambiguous, "several samples"),
        ):
            if lines:
                examples = format_list(
                    (f"line {number}: {text}" for number, text in lines.items()), 3
                )
                raise InputError(
                    f"{path}: expected one sample on each line, found {format_count(len(lines), 'line')}"
                    f" naming {problem}: {examples}. Write ids or paths as samples.csv "
                    "does, or remove those lines."
                )
        classes = (str(int(rest)) if rest.isdecimal() else "" for rest in listed.rests)
        pairs = [f"{id_} {number}" for id_, number in zip(listed.ids, classes, strict=True)]
        lists[f"{part}: {name}"] = pairs if part == PAIRS else listed.ids
    return lists
