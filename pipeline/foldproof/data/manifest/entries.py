"""Combine the entries that a dataset's sources list into one table of samples."""

import pandas as pd

from foldproof.data.annotations import DEFAULT_ANNOTATION
from foldproof.data.layouts.base import Entry, SourceContents
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.names import usual_spellings
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PART_NAMES
from foldproof.utils.text import format_list

FILE_NOT_FOUND = "file not found"


def tabulate_entries(
    settings: DatasetSettings, contents: list[SourceContents], raw: RawFolder
) -> pd.DataFrame:
    """Return one row for each entry, indexed and sorted by sample id."""
    _require_compatible_sources(contents)
    samples = _concatenate_sources(settings, contents)
    samples = samples.assign(position=range(len(samples))).sort_values("sample_id")
    is_file = samples.content.isna()
    _require_unique(samples.rel_path[is_file], "file", raw)
    _require_unique(samples.sample_id, "id", raw)

    is_missing = is_file & ~samples.rel_path.isin(set(raw.files))
    samples = samples.assign(err=is_missing.map({True: FILE_NOT_FOUND, False: ""}))
    samples = samples.set_index("sample_id")
    domain_ids = _join_domain_levels(samples.pop("domain"), raw)
    return samples.assign(domain_id=domain_ids, split=samples.split.str.lower().replace(PART_NAMES))


def _concatenate_sources(settings: DatasetSettings, contents: list[SourceContents]) -> pd.DataFrame:
    """Return all entries, except those of a `fills_in` source whose id an earlier source has."""
    samples = pd.concat(
        pd.DataFrame(content.entries, columns=Entry._fields).assign(
            source=source.display_name, fills_in=source.fills_in
        )
        for source, content in zip(settings.used_sources, contents, strict=True)
    ).reset_index(drop=True)
    # The optional fields become columns only where some entry has them.
    optional = [entry.optional_columns for content in contents for entry in content.entries]
    samples = samples.drop(
        columns=[
            "group_ids",
            "tracklet",
            "rate",
            "line",
            "channel_files",
            "further_files",
            "particulars",
        ]
    )
    samples = samples.join(pd.DataFrame(optional, samples.index).fillna(""))

    first_source = samples.groupby("sample_id").source.transform("first")
    is_superseded = samples.pop("fills_in") & (samples.source != first_source)
    return samples[~is_superseded]


def _require_unique(names: pd.Series, noun: str, raw: RawFolder) -> None:
    repeated = names[names.duplicated()].unique()
    if len(repeated):
        raise InputError(
            f"{raw.root}: expected each {noun} to be listed once, found {format_list(repeated)} "
            "more than once. Remove the repeated rows, or narrow the sources or their `id`."
        )


def _join_domain_levels(domains: pd.Series, raw: RawFolder) -> pd.Series:
    """Turn tuples such as ("north", "cam1") into ids such as "north/cam1", in one spelling."""
    levels = pd.DataFrame(domains.tolist(), index=domains.index)
    without_domain = domains.index[(levels == "").any(axis=1)]
    if len(without_domain):
        raise InputError(
            f"{raw.root}: expected a domain for every sample, found none for "
            f"{format_list(without_domain)}. Fill in the empty cells."
        )
    outer, *inner = (names.map(usual_spellings(names)) for _, names in levels.items())
    return outer.str.cat(inner, sep="/") if inner else outer


def _require_compatible_sources(contents: list[SourceContents]) -> None:
    """Raise an error if the sources differ in depth of domains, modality or kind of annotation."""
    if len({len(content.levels) for content in contents}) > 1:
        hierarchies = format_list("/".join(content.levels) for content in contents)
        raise InputError(
            "params.yaml: expected domains of one depth in every source, found "
            f"{hierarchies}. Set `domain` on each source."
        )
    modalities = {content.modality for content in contents}
    annotations = {content.annotation for content in contents} - {DEFAULT_ANNOTATION}
    for kinds in (modalities, annotations):
        if len(kinds) > 1:
            raise InputError(
                f"params.yaml: expected sources of one kind, found {' and '.join(sorted(kinds))}. "
                "Make a dataset of each."
            )
