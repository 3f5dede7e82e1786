"""Read a dataset's sources and curated tables into one labelled row for each sample."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.annotations import DEFAULT_ANNOTATION
from foldproof.data.annotations.base import LabelSources
from foldproof.data.layouts.base import NoFilesError, SourceContents
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.roles import FILE_ID, ID_PREFIX
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.classes import absent_classes
from foldproof.data.manifest.curated import (
    CuratedFiles,
    read_aliases,
    read_exclusions,
    read_groups,
    read_parts,
    read_verdicts,
)
from foldproof.data.manifest.entries import tabulate_entries
from foldproof.data.manifest.groups import (
    add_declared_groups,
    merge_listed_groups,
    settle_leading_zeros,
)
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.undeclared_ids import add_undeclared_ids, judge_unused_fields
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import IdFinder
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

IN_NO_PART = "not in parts.csv"


def read_sources(
    settings: DatasetSettings, raw: RawFolder, curated: Path, optional: Collection[str] = ()
) -> tuple[list[SourceContents], list[str]]:
    """Return each source's contents, and the names of the `optional` sources without files."""
    contents, absent = [], []
    for source in settings.used_sources:
        try:
            contents.append(source.read(raw, curated))
        except NoFilesError:
            if source.name not in optional:
                raise
            absent.append(str(source.name))
    return contents, absent


def read_labels(
    settings: DatasetSettings, raw: RawFolder, curated: Path, sort_as_text: bool = False
) -> LabelledSamples:
    """Read all sources, and label their samples with the tables in the folder `curated`."""
    contents, _ = read_sources(settings, raw, curated)
    return label_entries(settings, contents, raw, CuratedFiles.find(curated), sort_as_text)


def label_entries(
    settings: DatasetSettings,
    contents: list[SourceContents],
    raw: RawFolder,
    curated: CuratedFiles,
    sort_as_text: bool = False,
    declare_found_ids: bool = False,
) -> LabelledSamples:
    """Give the sources' entries their classes, groups and exclusions.

    `sort_as_text` numbers the classes as a project stored by release 0.2.0 does.
    `declare_found_ids` treats the ids that are recognised in unused fields as declared ones.
    """
    samples = tabulate_entries(settings, contents, raw).assign(excluded="")
    finder = IdFinder(zip(samples.index, samples.rel_path, strict=True))
    info = _describe_sources(settings, contents, raw, samples)
    aliases = read_aliases(curated.aliases) if curated.aliases else {}
    if curated.groups:
        groups, unknown_rows = read_groups(curated.groups, finder)
        samples = merge_listed_groups(samples, groups, curated.groups)
        info = replace(info, unknown_group_rows=unknown_rows)

    if curated.parts:
        parts = samples.index.map(read_parts(curated.parts, finder)).fillna("")
        samples = samples.assign(split=parts)
    field_roles = judge_unused_fields(samples, settings, contents)
    samples = add_undeclared_ids(samples, field_roles, declare_found_ids)
    samples = settle_leading_zeros(samples, settings.leading_zeros)

    samples = samples.drop(columns=["cells", "position"])
    labels = LabelledSamples(samples, pd.DataFrame(), info, field_roles=field_roles)
    labels = labels.annotation.assign_classes(
        labels, LabelSources(settings, contents, aliases, sort_as_text)
    )
    samples = labels.samples.drop(columns="label")

    if labels.annotation.classes_are_groups:
        scope: str | None = "global"
    else:
        scope = settings.group_scope or labels.modality.default_group_scope
        samples = samples.rename(columns={"tracklet": f"{ID_PREFIX}tracklet"})
    if settings.signal.window or labels.modality.cuts_files:
        # The windows that are cut from one recording inherit this id, and so stay together.
        samples[FILE_ID] = samples.index
    if curated.parts:
        samples.loc[(samples.split == "") & (samples.excluded == ""), "excluded"] = IN_NO_PART
    if curated.exclusions:
        reasons = read_exclusions(curated.exclusions, finder)
        samples.loc[list(reasons), "excluded"] = list(reasons.values())
    verdicts = read_verdicts(curated.pairs, finder) if curated.pairs else []
    return replace(
        labels,
        samples=add_declared_groups(samples, scope).reset_index(),
        info=replace(labels.info, verdicts=verdicts),
    )


def _describe_sources(
    settings: DatasetSettings, contents: list[SourceContents], raw: RawFolder, samples: pd.DataFrame
) -> DatasetInfo:
    """Say what the sources hold, and which raw files none of them accounts for."""
    first_source = contents[0]
    shared = {path for source in contents for path in source.shared_files}
    ignored = set(raw.files).difference(samples.rel_path, samples.annotation, shared)
    explained = [source.other_files for source in contents]
    explained += [[entry.rel_path for entry in source.entries] for source in contents]
    explained += [Pattern(text).matches(ignored) for text in settings.ignore]
    unexplained = sorted(ignored.difference(*explained))
    # Sources with only classes may stand beside one with annotation files.
    annotations = {source.annotation for source in contents} - {DEFAULT_ANNOTATION}
    default_annotation = "identities" if settings.identities else DEFAULT_ANNOTATION
    return DatasetInfo(
        domain_levels=first_source.levels,
        ignored_files=len(ignored) + len(raw.system_files),
        ignored_images=[
            path for path in unexplained if detect_modality([path]) == first_source.modality
        ],
        unused_columns=sorted({name for source in contents for name in source.unused_fields}),
        modality=first_source.modality,
        value_columns=list(first_source.value_columns),
        annotation=min(annotations, default=default_annotation),
        # Their hashes are taken when the samples are converted.
        shared_files=dict.fromkeys(sorted(shared), ""),
    )


def enforce_class_sets(labels: LabelledSamples, class_sets: str, curated: Path) -> None:
    """Raise an error if domains differ in their classes, unless `class_sets` allows it.

    With `common`, exclude in place the samples whose class some domain lacks.
    """
    if labels.annotation.classes_are_groups:
        return
    samples, names = labels.samples, labels.classes.canonical_name
    absent = absent_classes(samples[samples.excluded == ""])
    is_uncommon = samples.class_id.isin({id_ for ids in absent.values() for id_ in ids})
    if absent and (class_sets == "same" or (class_sets == "common" and is_uncommon.all())):
        lacking = (f"{domain} lacks {format_list(names[ids])}" for domain, ids in absent.items())
        raise InputError(
            f"Expected the same classes in every domain, found: {format_list(lacking, 8)}. If two "
            f"names mean one class, add a row `alias,class` to {curated / 'aliases.csv'}. "
            "Otherwise set the dataset's `class_sets` in params.yaml to `common` (only the classes "
            "that every domain has) or `all`."
        )
    if class_sets == "common":
        samples.loc[is_uncommon & (samples.excluded == ""), "excluded"] = (
            "class not in every domain"
        )
