"""Checking that a manifest still agrees with the raw files, the curated files and params.yaml."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof import __version__
from foldproof.data.annotations.masks.files import MaskFile
from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.curated import (
    CuratedFiles,
    read_exclusions,
    read_groups,
    read_verdicts,
)
from foldproof.data.manifest.labelling import enforce_class_sets, read_labels
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities.signal.settings import WINDOW_NUMBER
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import IdFinder
from foldproof.project.legacy_class_order import is_in_text_order
from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.utils.errors import CheckError, FoldproofError
from foldproof.utils.hashing import hash_value
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_count, format_list

# The columns of the manifest that come from the sources and the curated files.
_LABEL_COLUMNS = ["sample_id", "rel_path", "domain_id", "class_id", "split", "declared_group"]


def require_current_manifest(project: Project, dataset: str, manifest: Manifest) -> None:
    """Raise a `CheckError` if an input has changed since the manifest was made.

    The raw files are read and hashed again only if the size or time of some input has changed.
    """
    settings = Params(project.params).dataset(dataset)
    folders = (project.raw(dataset), project.curated(dataset))
    state = [settings.fingerprint, manifest.fingerprint, *map(_hash_file_states, folders)]

    def verify() -> None:
        if project.raw(dataset).exists():
            verify_inputs(project, dataset, manifest)
        else:
            _require_unchanged(_changes_without_raw(project, dataset, settings, manifest))

    once_for_state(project, f"manifest-{dataset}", state, verify)


def once_for_state(project: Project, name: str, state: Any, check: Callable[[], object]) -> None:
    """Run `check`, unless the check of that name last passed in the very same `state`."""
    record = project.passed_checks / name
    key = hash_value([__version__, state])
    with suppress(OSError):
        if record.read_bytes() == key.encode():
            return
    check()
    # A project that cannot be written to is simply checked every time.
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(key)


def verify_inputs(project: Project, dataset: str, manifest: Manifest) -> list[RawFile]:
    """Hash every raw file, and read the labels again. Returns the files that were verified."""
    files = _recorded_files(project, dataset, manifest)
    require_intact(files)
    _require_unchanged(_label_changes(project, dataset, manifest))
    return files


def require_intact(files: Sequence[RawFile] | Sequence[MaskFile]) -> None:
    """Raise a `CheckError` if any file is missing, or differs from its recorded hash."""
    chunks = map_chunks(_altered_paths, list[Any](files), "Verifying", prefer="here")
    if altered := [path for chunk in chunks for path in chunk]:
        raise CheckError(
            f"{format_count(len(altered), 'file')} altered or missing: {format_list(altered)}. "
            "Restore them, or run `dvc repro` to record the change."
        )


def _altered_paths(files: Sequence[RawFile | MaskFile]) -> list[Path]:
    altered = []
    for file in files:
        try:
            file.verify()
        except FoldproofError, OSError:
            altered.append(file.path)
    return altered


def _hash_file_states(folder: Path) -> str:
    """Hash the path, size and times of every file below `folder`, without reading any."""
    states = []
    for parent, _, names in os.walk(folder):
        for path in (f"{parent}/{name}" for name in names):
            with suppress(OSError):
                stat = os.stat(path)  # noqa: PTH116 - a Path for each file doubles the time
                relative = path.removeprefix(str(folder))
                states.append((relative, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return hash_value(sorted(states))


def _recorded_files(project: Project, dataset: str, manifest: Manifest) -> list[RawFile]:
    """Return every raw file for which the manifest has a hash, annotations included."""
    samples = manifest.samples
    recorded = [*zip(samples.rel_path, samples.sha, strict=True)]
    recorded += zip(samples.get("annotation", ()), samples.get("annotation_sha", ()), strict=True)
    # A curated table is no raw file. What comes from it is read again, and compared.
    curated = {path.name for path in project.curated(dataset).rglob("*")}
    hashes = {path: sha for path, sha in recorded if sha and path not in curated}
    hashes |= manifest.info.shared_files | manifest.info.windowed_files
    return [RawFile(project.raw(dataset) / path, sha) for path, sha in hashes.items()]


def _require_unchanged(changes: Iterator[str]) -> None:
    if change := next(changes, None):
        raise CheckError(f"The manifest and its check are stale: {change}. Run `dvc repro`.")


def _label_changes(project: Project, dataset: str, manifest: Manifest) -> Iterator[str]:
    """Read the labels again, and describe how they and the settings differ from the manifest."""
    settings = Params(project.params).dataset(dataset)
    curated = project.curated(dataset)
    sort_as_text = is_in_text_order(manifest.classes.canonical_name.tolist())
    labels = read_labels(settings, walk(project.raw(dataset)), curated, sort_as_text)
    enforce_class_sets(labels, settings.class_sets, curated)
    stored = _by_recording(manifest, settings)
    columns = [*_LABEL_COLUMNS, "annotation"] if "annotation" in stored else _LABEL_COLUMNS
    before, now = (
        set(table.reindex(columns=columns).itertuples(index=False, name=None))
        for table in (stored, labels.samples)
    )
    changed = {sample_id for sample_id, *_ in before ^ now}
    changed |= _excluded_ids(stored, manifest) ^ _excluded_ids(labels.samples, manifest)
    if changed:
        yield f"samples or their labels have changed ({format_list(sorted(changed), 3)})"
    yield from _setting_changes(settings, labels.info.verdicts, manifest)


def _changes_without_raw(
    project: Project, dataset: str, settings: DatasetSettings, manifest: Manifest
) -> Iterator[str]:
    """Describe the changes that can be seen without the raw data.

    A colleague may score without it, and the curated tables can still show a new leak.
    """
    samples = _by_recording(manifest, settings).drop_duplicates("sample_id")
    finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
    curated = CuratedFiles.find(project.curated(dataset))
    verdicts = read_verdicts(curated.pairs, finder) if curated.pairs else []
    yield from _setting_changes(settings, verdicts, manifest)
    if curated.exclusions:
        exclusions = read_exclusions(curated.exclusions, finder)
        if exclusions.keys() - _excluded_ids(samples, manifest):
            yield "exclusions.csv has changed"
    if curated.groups:
        listed_groups = samples.sample_id.map(read_groups(curated.groups, finder)[0])
        sites = samples.domain_id.str.partition("/")[0]
        keys = [listed_groups, sites] if settings.group_scope == "domain" else [listed_groups]
        if (samples.groupby(keys).group.nunique() > 1).any():
            yield "groups.csv has changed"


def _setting_changes(settings: DatasetSettings, verdicts: Any, manifest: Manifest) -> Iterator[str]:
    if settings.fingerprint != manifest.info.settings_fingerprint:
        yield "the dataset's settings have changed"
    if hash_value(verdicts) != hash_value(manifest.info.verdicts):
        yield "pairs.csv has changed"


def _by_recording(manifest: Manifest, settings: DatasetSettings) -> pd.DataFrame:
    """Return the samples, with each window or frame under the id of its recording."""
    samples = manifest.samples
    if not (settings.signal.window or manifest.modality.cuts_files):
        return samples
    return samples.assign(sample_id=samples.sample_id.str.replace(WINDOW_NUMBER, "", regex=True))


def _excluded_ids(samples: pd.DataFrame, manifest: Manifest) -> set[str]:
    """Return the ids that were excluded for a reason other than a faulty annotation."""
    return set(
        samples.sample_id[~samples.excluded.isin(["", *manifest.annotation.exclusion_reasons])]
    )
