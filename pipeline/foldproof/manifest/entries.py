"""The entries of all sources, as one table."""

import pandas as pd

from foldproof.errors import InputError
from foldproof.manifest.settings import DatasetSettings
from foldproof.names import usual_spellings
from foldproof.parts import PART_NAMES
from foldproof.sources.base import Entry, Found
from foldproof.sources.walk import RawFolder
from foldproof.text import some_of

FILE_NOT_FOUND = "file not found"


def gather(settings: DatasetSettings, found: list[Found], raw: RawFolder) -> pd.DataFrame:
    """One row for each entry, indexed and sorted by sample id."""
    _require_alike(found)
    samples = pd.concat(
        pd.DataFrame(each.entries, columns=Entry._fields).assign(
            source=source.label_in_tables, yields=source.fills_in
        )
        for source, each in zip(settings.used_sources, found, strict=True)
    ).reset_index(drop=True)
    details = pd.DataFrame([each or {} for each in samples.pop("details")], samples.index)
    samples = samples.join(details.fillna(""))
    is_spare = samples.pop("yields")
    first_source = samples.groupby("sample_id").source.transform("first")
    samples = samples[~(is_spare & (samples.source != first_source))].sort_values("sample_id")
    is_file = samples.content.isna()
    for names, what in ((samples.rel_path[is_file], "file"), (samples.sample_id, "id")):
        if len(repeated := names[names.duplicated()].unique()):
            raise InputError(
                f"{raw.root}: expected each {what} to be listed once, found {some_of(repeated)} "
                "more than once. Remove the repeated rows, or narrow the sources or their `id`."
            )
    is_lost = is_file & ~samples.rel_path.isin(set(raw.files))
    samples = samples.assign(err=is_lost.map({True: FILE_NOT_FOUND, False: ""}))
    samples = samples.set_index("sample_id")
    levels = pd.DataFrame(samples.pop("domain").tolist(), index=samples.index)
    if len(nowhere := samples.index[(levels == "").any(axis=1)]):
        raise InputError(
            f"{raw.root}: expected a domain for every sample, found none for {some_of(nowhere)}. "
            "Fill in the empty cells."
        )
    outer, *inner = (names.map(usual_spellings(names)) for _, names in levels.items())
    return samples.assign(
        domain_id=outer.str.cat(inner, sep="/") if inner else outer,
        split=samples.split.str.lower().replace(PART_NAMES),
    )


def _require_alike(found: list[Found]) -> None:
    if len({len(each.levels) for each in found}) > 1:
        raise InputError(
            "params.yaml: expected domains of one depth in every source, found "
            f"{some_of('/'.join(each.levels) for each in found)}. Set `domain` on each source."
        )
    for kinds in ({each.medium for each in found}, {each.target for each in found} - {"classes"}):
        if len(kinds) > 1:
            raise InputError(
                f"params.yaml: expected sources of one kind, found {' and '.join(sorted(kinds))}. "
                "Make a dataset of each."
            )
