"""Draw a split once, and from then on only verify it against its inputs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.differences import (
    input_differences,
    parameter_differences,
    sample_differences,
)
from foldproof.splits.model import DRAFT, Split, sample_records
from foldproof.splits.protocols import AnyProtocol
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.list_files import read_list_files
from foldproof.splits.storage import frozen_versions, read_split, version_number, write_split
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.hashing import hash_value


class SplitOutcome(NamedTuple):
    """A split, and whether its file had to be written."""

    split: Split
    is_new: bool


def draw_or_verify_split(
    protocol: Protocol,
    manifest: Manifest,
    folder: Path,
    curated: Path,
    store: Path,
    known_fingerprint: str | None = None,
    approve: Callable[[Split], None] = lambda split: None,
) -> SplitOutcome:
    """Verify the split that `protocol.version` names, or draw and write it if it is not frozen.

    If this version existed and its file is gone, the draw must give `known_fingerprint` again.
    `approve` may raise, so that a new split is not written.
    """
    path = folder / f"{protocol.version}.json"
    listed = read_lists(protocol, manifest, curated)
    inputs = list_hashes(listed)
    if path.exists() and protocol.version != DRAFT:
        return SplitOutcome(verified_split(protocol, manifest, folder, inputs), is_new=False)
    lineage = _read_lineage(protocol, folder, inputs)
    split = Split(
        version=protocol.version,
        parameters=protocol.parameters,
        samples=sample_records(manifest),
        folds=protocol.draw(manifest, lineage, listed, store),
        inputs=inputs,
        parent=lineage[-1].version if lineage else None,
    )
    if known_fingerprint not in (None, split.fingerprint):
        raise CheckError(
            f"Expected the frozen split {path}, found it gone [split-deleted], and today's inputs "
            "draw another. Restore the file (in a private project, with `dvc pull`). To start "
            "afresh, remove the benchmark's folder in metrics/."
        )
    # An unchanged draft keeps its bytes, creation time included.
    if path.exists() and _file_holds(path, split):
        return SplitOutcome(split, is_new=False)
    approve(split)
    write_split(path, split)
    return SplitOutcome(split, is_new=True)


def verified_split(
    protocol: Protocol, manifest: Manifest, folder: Path, inputs: Mapping[str, str] | None = None
) -> Split:
    """Read the stored split. Raise if it was drawn from other parameters, lists or samples."""
    path = folder / f"{protocol.version}.json"
    split = read_split(path)
    differences = [
        *parameter_differences(_stored_parameters(split), protocol.parameters),
        *input_differences(split.inputs, inputs or {}),
        *sample_differences(split.samples, sample_records(manifest)),
    ]
    if not differences:
        return split
    if protocol.version == DRAFT:
        raise CheckError(f"{path} is out of date: {differences[0]}. Run `dvc repro`.")
    next_version = f"v{version_number(frozen_versions(folder)[-1]) + 1}"
    raise CheckError(
        f"{path} is frozen, and its inputs have changed:\n"
        + "".join(f"  - {difference}\n" for difference in differences)
        + f"Set `split.version: {next_version}` in params.yaml to draw a new split beside it (or "
        f"`draft` to explore), or undo the change. {protocol.version} was left as it is."
    )


def read_lists(protocol: Protocol, manifest: Manifest, curated: Path) -> dict[str, list[str]]:
    """Return the lines of each list file that the protocol names, by `ListFile.key`."""
    return read_list_files(protocol.list_files, manifest, curated)


def list_hashes(listed: Mapping[str, list[str]]) -> dict[str, str]:
    """Hash each list from `read_lists`, whatever the order of its lines, for `Split.inputs`."""
    return {name: hash_value(sorted(ids)) for name, ids in listed.items()}


def _stored_parameters(split: Split) -> dict[str, object]:
    """Return a stored split's parameters, with the defaults of keys that later releases added."""
    return TypeAdapter[Protocol](AnyProtocol).validate_python(split.parameters).parameters


def _file_holds(path: Path, split: Split) -> bool:
    try:
        return read_split(path).fingerprint == split.fingerprint
    except CheckError, InputError:
        return False


def _read_lineage(protocol: Protocol, folder: Path, inputs: Mapping[str, str]) -> list[Split]:
    """Return the previous version and its ancestors, oldest first, if only the data has changed."""
    if protocol.version == DRAFT:
        return []
    number = version_number(protocol.version)
    earlier = [name for name in frozen_versions(folder) if version_number(name) < number]
    if not earlier:
        return []
    split = read_split(folder / f"{earlier[-1]}.json")
    if _stored_parameters(split) != protocol.parameters or split.inputs != inputs:
        return []
    lineage = [split]
    # A parent counts only if it exists and is older than its child, so the loop always ends.
    while split.parent in earlier[: earlier.index(split.version)]:
        split = read_split(folder / f"{split.parent}.json")
        lineage.insert(0, split)
    return lineage
