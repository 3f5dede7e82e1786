"""The entries of all sources, as one table."""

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


def gather(settings: DatasetSettings, found: list[SourceContents], raw: RawFolder) -> pd.DataFrame:
    """One row for each entry, indexed and sorted by sample id."""
    _require_alike(found)
    samples = pd.concat(
        pd.DataFrame(each.entries, columns=Entry._fields).assign(
            source=source.display_name, yields=source.fills_in
        )
        for source, each in zip(settings.used_sources, found, strict=True)
    ).reset_index(drop=True)
    # The optional fields become columns only where some entry has them.
    optional = [entry.optional_columns for source in found for entry in source.entries]
    samples = samples.drop(columns=["group_ids", "tracklet", "rate", "line"])
    samples = samples.join(pd.DataFrame(optional, samples.index).fillna(""))
    is_spare = samples.pop("yields")
    first_source = samples.groupby("sample_id").source.transform("first")
    samples = samples[~(is_spare & (samples.source != first_source))].sort_values("sample_id")
    is_file = samples.content.isna()
    for names, what in ((samples.rel_path[is_file], "file"), (samples.sample_id, "id")):
        if len(repeated := names[names.duplicated()].unique()):
            raise InputError(
                f"{raw.root}: expected each {what} to be listed once, found {format_list(repeated)} "
                "more than once. Remove the repeated rows, or narrow the sources or their `id`."
            )
    is_lost = is_file & ~samples.rel_path.isin(set(raw.files))
    samples = samples.assign(err=is_lost.map({True: FILE_NOT_FOUND, False: ""}))
    samples = samples.set_index("sample_id")
    levels = pd.DataFrame(samples.pop("domain").tolist(), index=samples.index)
    if len(nowhere := samples.index[(levels == "").any(axis=1)]):
        raise InputError(
            f"{raw.root}: expected a domain for every sample, found none for {format_list(nowhere)}. "
            "Fill in the empty cells."
        )
    outer, *inner = (names.map(usual_spellings(names)) for _, names in levels.items())
    return samples.assign(
        domain_id=outer.str.cat(inner, sep="/") if inner else outer,
        split=samples.split.str.lower().replace(PART_NAMES),
    )


def _require_alike(found: list[SourceContents]) -> None:
    if len({len(each.levels) for each in found}) > 1:
        raise InputError(
            "params.yaml: expected domains of one depth in every source, found "
            f"{format_list('/'.join(each.levels) for each in found)}. Set `domain` on each source."
        )
    for kinds in (
        {each.modality for each in found},
        {each.annotation for each in found} - {DEFAULT_ANNOTATION},
    ):
        if len(kinds) > 1:
            raise InputError(
                f"params.yaml: expected sources of one kind, found {' and '.join(sorted(kinds))}. "
                "Make a dataset of each."
            )
